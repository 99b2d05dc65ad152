"""Turns a response into its record and outlinks, in worker processes."""
