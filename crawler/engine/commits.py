"""What the scheduler and the committer pass each other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from crawler.engine.frontier.ending import Leftovers
from crawler.engine.frontier.rows import NewRow, Row
from crawler.engine.lease import Lease


@dataclass
class Pending:
    """What is to be committed. It is kept until a commit has succeeded."""

    finished: list[Lease] = field(default_factory=list)
    untried: list[Row] = field(default_factory=list)
    # Rows that no callback yielded, such as start requests.
    added: list[NewRow] = field(default_factory=list)
    state: dict[str, str] = field(default_factory=dict)

    def extend(self, other: "Pending") -> None:
        self.finished += other.finished
        self.untried += other.untried
        self.added += other.added
        self.state |= other.state

    def clear(self) -> None:
        self.finished, self.untried, self.added, self.state = [], [], [], {}


class Want(NamedTuple):
    """How many rows a slot has room for, how deep they may be, and how many fit a request."""

    rows: int
    max_depth: int | None
    batch: int = 1


@dataclass
class Demand:
    """What the scheduler asks for after a commit."""

    wants: dict[str, Want] = field(default_factory=dict)
    # The ids of the rows that the scheduler still has.
    held: set[int] = field(default_factory=set)
    is_down: Callable[[str], bool] = lambda slot: False


@dataclass
class Delivery:
    """What the scheduler gets."""

    leases: list[Lease] = field(default_factory=list)
    slots: list[str] = field(default_factory=list)
    empty_slots: list[str] = field(default_factory=list)
    # Set when no worker has anything to do.
    leftovers: Leftovers | None = None
    # The job's state, where other workers may have changed it.
    state: dict[str, str] | None = None
    # Why the pass, if it ends now, is no success.
    problem: str | None = None
