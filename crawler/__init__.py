"""A polite, crash-safe crawler that turns GitHub's awesome lists into a catalog."""

__version__ = "0.1.0"
