"""What a spider's own storage must offer, to be committed in step with the frontier."""

from collections.abc import Sequence

from crawler.engine.frontier.rows import Ack
from crawler.engine.lease import Lease
from crawler.storage.database import Database


class Store:
    """This one stores nothing. Once the crawl runs, only the committer's thread calls it."""

    # Tells a frontier whether its store was replaced.
    id = ""

    def open(self, frontier: Database) -> None:
        """Called with the job's lock held."""

    def new_pass(self, previous: int) -> int:
        """Number a new pass."""
        return previous + 1

    def join(self, pass_id: int, worker: str) -> None:
        """Called before any commit."""

    def prepare(self, leases: Sequence[Lease]) -> None:
        """Set `staged` on rows that were just leased."""

    def commit(self, leases: Sequence[Lease], acks: list[Ack]) -> list[Ack]:
        """Make what was staged durable, and return the acknowledgements, amended if need be.

        A crash can come before they are written, so doing it twice must change nothing.
        """
        return acks

    def problem(self) -> str | None:
        """Why a pass that has run out of work is no success."""
        return None

    def finish_pass(self) -> None:
        """Called within the frontier's transaction that ends the pass."""

    def leave(self) -> None:
        """Called after a run's last commit."""

    def close(self) -> None:
        """Called last, whatever has failed."""
