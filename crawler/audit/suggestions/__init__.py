"""What other lists carry that a list lacks, and where in the list it belongs."""
