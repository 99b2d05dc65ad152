"""What became of a URL, as the frontier and the catalog both store it."""

from enum import StrEnum


class Outcome(StrEnum):
    """The outcomes of `export outcomes`."""

    OK = "ok"
    MOVED = "moved"
    GONE = "gone"
    DISALLOWED = "disallowed"
    SKIPPED = "skipped"
    FAILED = "failed"
    QUEUED = "queued"
