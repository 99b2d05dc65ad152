"""What became of a URL, as the frontier and the catalog both store it."""

from enum import StrEnum

# The statuses that say that a URL has moved for good.
PERMANENT_REDIRECTS = (301, 308)


class Outcome(StrEnum):
    """The outcomes of `export outcomes`."""

    OK = "ok"
    MOVED = "moved"
    GONE = "gone"
    DISALLOWED = "disallowed"
    SKIPPED = "skipped"
    FAILED = "failed"
    QUEUED = "queued"
