"""What the scheduler and the ledger pass each other in a round."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from crawler.engine.frontier.ending import Ending
from crawler.engine.frontier.rows import NewRow, Row
from crawler.engine.lease import Task


class Want(NamedTuple):
    rows: int
    max_depth: int | None


class Sample(NamedTuple):
    host: str | None
    latency: float | None
    delay: float | None
    pause: str | None


@dataclass
class Handover:
    """What the scheduler has for the ledger. Kept until a round has committed it."""

    finished: list[Task] = field(default_factory=list)
    untried: list[Row] = field(default_factory=list)
    # Found by no page, such as the sitemaps that robots.txt names.
    found: list[NewRow] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)

    def extend(self, other: "Handover") -> None:
        self.finished += other.finished
        self.untried += other.untried
        self.found += other.found
        self.samples += other.samples


@dataclass
class Order:
    wants: dict[str, Want] = field(default_factory=dict)
    # The ids of the rows that the scheduler still has.
    held: set[int] = field(default_factory=set)
    outage_of: Callable[[str], str | None] = lambda lane: None


@dataclass
class Delivery:
    tasks: list[Task] = field(default_factory=list)
    lanes: list[str] = field(default_factory=list)
    empty_lanes: list[str] = field(default_factory=list)
    ending: Ending | None = None
