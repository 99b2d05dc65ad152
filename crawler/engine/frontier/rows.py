"""What goes into the frontier, and what comes out. Plain data only."""

from typing import Any, NamedTuple


class NewRow(NamedTuple):
    key: str
    url: str
    kind: str
    lane: str
    depth: int
    found_on: str | None = None
    data: dict[str, Any] | None = None
    lastmod: str | None = None
    # Why it is out of scope, whatever its depth.
    refusal: str | None = None


class Row(NamedTuple):
    """A leased row."""

    id: int
    key: str
    url: str
    kind: str
    lane: str
    depth: int
    found_on: str | None = None
    data: dict[str, Any] | None = None
    lastmod: str | None = None
    attempts: int = 0
    crashes: int = 0
    # Set if it was done before in this pass, and is back only to have its links followed.
    outcome: str | None = None


class Ack(NamedTuple):
    """What a leased row becomes."""

    row: Row
    state: str
    outcome: str | None = None
    reason: str | None = None
    wait: float = 0.0
    moved_to: str | None = None
    goes_last: bool = False
