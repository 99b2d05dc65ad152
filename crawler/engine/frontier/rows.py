"""What goes into the frontier, and what comes out. Plain data only."""

from enum import StrEnum
from typing import Any, NamedTuple

# The kind of a row that is an ordinary Scrapy request. Other kinds belong to a spider's codec.
REQUEST = "request"


class State(StrEnum):
    """Where a row stands."""

    QUEUED = "queued"
    LEASED = "leased"
    # Out of retries, and waiting for one more try at the end of the pass.
    DEAD = "dead"
    DONE = "done"
    SKIPPED = "skipped"


class NewRow(NamedTuple):
    """A request to be queued, or with `refusal`, a URL to be recorded as skipped."""

    key: str
    url: str
    kind: str
    # Rows that go to the same server. Its column is named `lane`.
    slot: str
    depth: int
    found_on: str | None = None
    data: dict[str, Any] | None = None
    lastmod: str | None = None
    # Why it is out of scope, whatever its depth.
    refusal: str | None = None
    request: str | None = None
    priority: int = 0
    # Whether each link to it moves it ahead of the others at its depth.
    counts_links: bool = False
    # Whether to queue it once more if it has redirected, since that may not happen again.
    again: bool = False


class Row(NamedTuple):
    """A leased row."""

    id: int
    key: str
    url: str
    kind: str
    slot: str
    depth: int
    found_on: str | None = None
    data: dict[str, Any] | None = None
    lastmod: str | None = None
    attempts: int = 0
    crashes: int = 0
    # Set if it was done before in this pass, and is back only to have its links followed.
    outcome: str | None = None
    request: str | None = None
    priority: int = 0
    rate_limits: int = 0

    @property
    def name(self) -> str:
        """How its children's `found_on` refers to it. A fingerprint would tell people nothing."""
        return self.url if self.kind == REQUEST else self.key


class Ack(NamedTuple):
    """What a leased row becomes."""

    row: Row
    state: State
    outcome: str | None = None
    reason: str | None = None
    wait: float = 0.0
    moved_to: str | None = None
    goes_last: bool = False
