"""Makes a crawl's work durable, one commit at a time, in a thread of its own.

A commit syncs the feeds and the spider's store, then acknowledges the finished rows and adds
their children in one transaction, and then leases more. A crash at any point leaves rows leased,
and the next run does those again.
"""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from secrets import token_hex
from typing import TYPE_CHECKING, NamedTuple

from crawler.engine import passes
from crawler.engine.frontier import Ack, NewRow, Queue, Row
from crawler.engine.lease import Lease, RetryPolicy
from crawler.engine.passes import Leftovers, Membership
from crawler.errors import StorageUnavailable
from crawler.storage.database import Database
from crawler.storage.files import lock_folder
from crawler.storage.schemas import FRONTIER
from crawler.storage.sqlite import SQLite

if TYPE_CHECKING:
    from crawler.engine.job import JobPlan

SLOTS_A_COMMIT = 64


class Store:
    """A spider's own storage, which is committed in step with the frontier. This one is empty.

    Once the crawl runs, only the committer's thread calls it.
    """

    # Tells a frontier whether its store was replaced.
    id = ""

    def open(self, frontier: Database) -> None:
        """Open the store. The job's lock is held."""

    def new_pass(self, previous: int) -> int:
        """Number a new pass."""
        return previous + 1

    def join(self, pass_id: int, worker: str) -> None:
        """Join a pass, before any commit."""

    def prepare(self, leases: Sequence[Lease]) -> None:
        """Set `staged` on rows that were just leased."""

    def commit(self, leases: Sequence[Lease], acks: list[Ack]) -> list[Ack]:
        """Make what was staged durable, and return the acknowledgements, amended if need be.

        A crash can come before they are written, so doing it twice must change nothing.
        """
        return acks

    def problem(self) -> str | None:
        """Say why a pass that has run out of work is no success, if it is none."""
        return None

    def finish_pass(self) -> None:
        """End the pass, within the frontier's transaction that does."""

    def leave(self) -> None:
        """Leave the pass, after a run's last commit."""

    def close(self) -> None:
        """Close the store, whatever has failed."""


@dataclass
class Pending:
    """What is to be committed. It is kept until a commit has succeeded."""

    finished: list[Lease] = field(default_factory=list)
    untried: list[Row] = field(default_factory=list)
    # Rows that stay leased, and are known not to crash the process.
    harmless: list[Row] = field(default_factory=list)
    # Rows that no callback yielded, such as start requests.
    added: list[NewRow] = field(default_factory=list)
    state: dict[str, str] = field(default_factory=dict)

    def take(self, other: "Pending") -> None:
        """Move everything from `other` to this."""
        self.finished += other.finished
        self.untried += other.untried
        self.harmless += other.harmless
        self.added += other.added
        self.state |= other.state
        other.clear()

    def clear(self) -> None:
        self.finished = []
        self.untried = []
        self.harmless = []
        self.added = []
        self.state = {}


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
    """What the scheduler gets after a commit."""

    leases: list[Lease] = field(default_factory=list)
    slots: list[str] = field(default_factory=list)
    empty_slots: list[str] = field(default_factory=list)
    # Set when no worker has anything to do.
    leftovers: Leftovers | None = None
    # The job's state, where other workers may have changed it.
    state: dict[str, str] | None = None
    # Why the pass, if it ends now, is no success.
    problem: str | None = None


class Committer:
    """Opens a job, and from then on is the only user of its frontier and its store."""

    def __init__(self, plan: "JobPlan", retries: RetryPolicy) -> None:
        storage = plan.storage
        worker = token_hex(8)
        self._retries = retries
        self._store = plan.store
        self._is_shared = plan.is_shared
        with ExitStack() as stack:
            if storage and not self._is_shared:
                stack.enter_context(lock_folder(storage.data_dir / plan.location))
            if storage:
                self._db = stack.enter_context(storage.frontier(plan.location, verify=True))
            else:
                self._db = stack.enter_context(SQLite(None, FRONTIER))
            stack.callback(self._store.close)
            self._store.open(self._db)
            self.queue = Queue(self._db, worker)
            self._membership = Membership(self._db, worker)
            self.current = passes.begin(self._db, self._store, plan.digest)
            self._membership.join(alone=not self._is_shared)
            self._store.join(self.current.id, worker)
            self._db.upsert("state", "name", [{"name": "location", "value": plan.location}])
            self._resources = stack.pop_all()
        # Each makes a feed durable.
        self.syncs: list[Callable[[], None]] = []
        self.progress = passes.progress(self._db)
        self._next_count = 0.0
        self._slot_cursor = ""
        self._last_leased_at = math.inf
        self._lost_contact = False

    def read_state(self) -> dict[str, str]:
        return dict(self._db.rows("SELECT name, value FROM state"))

    def limit_depth(self, limit: int) -> None:
        with self._db.transaction():
            passes.apply_depth_limit(self._db, limit)
        self.queue.depth_limit = limit

    def commit(self, pending: Pending, demand: Demand) -> Delivery:
        try:
            return self._commit(pending, demand)
        except StorageUnavailable:
            self._lost_contact = True
            self._membership.lost_contact()
            raise

    def _commit(self, pending: Pending, demand: Demand) -> Delivery:
        self._membership.beat()
        self._write(pending)
        if self._lost_contact:
            with self._db.transaction():
                self.queue.release_unknown(demand.held)
            self._lost_contact = False
        if not passes.is_current(self._db, self.current.id):
            return Delivery(leftovers=Leftovers())
        delivery = self._lease(demand)
        if not demand.held and not delivery.leases:
            delivery.leftovers = passes.leftovers(self.queue, demand.is_down)
            delivery.problem = self._store.problem() if delivery.leftovers else None
        if self._is_shared and delivery.leases:
            delivery.state = self.read_state()
        self._count()
        return delivery

    def _write(self, pending: Pending) -> None:
        leases = pending.finished
        if leases:
            for sync in list(self.syncs):
                sync()
        acks = self._store.commit(leases, [each.acknowledgement(self._retries) for each in leases])
        if pending != Pending():
            with self._db.transaction():
                self.queue.acknowledge(acks, self._db.now())
                self.queue.release(pending.untried)
                self.queue.forget_crashes(pending.harmless)
                if passes.is_current(self._db, self.current.id):
                    children = (child for ack in acks for child in ack.children)
                    self.queue.add([*pending.added, *children])
                    state = [{"name": name, "value": each} for name, each in pending.state.items()]
                    self._db.upsert("state", "name", state)
                    if self._is_shared and pending.added and not passes.is_empty(self.queue):
                        # Another worker may have found the queue empty, and left.
                        self._db.execute("UPDATE job SET finished = 0")
        pending.clear()

    def _lease(self, demand: Demand) -> Delivery:
        delivery = Delivery()
        rows = []
        with self._db.transaction(exclusive=False):
            now = self._db.now()
            # The clock has been set back, or may have been since the last run.
            if now < self._last_leased_at:
                self.queue.end_waits(now)
            self._last_leased_at = now
            for slot, want in demand.wants.items():
                leased = self.queue.lease(slot, want.rows, want.max_depth, now)
                rows += leased
                if not leased and not self.queue.has_queued(slot):
                    delivery.empty_slots.append(slot)
            # Suspects wait until there is nothing else, so that they run alone.
            for slot, want in demand.wants.items():
                if not rows and not demand.held:
                    rows = self.queue.lease_suspects(slot, want.batch, now)
        delivery.leases = [Lease(row) for row in rows]
        self._store.prepare(delivery.leases)
        delivery.slots = list(islice(self.queue.slots(self._slot_cursor), SLOTS_A_COMMIT))
        self._slot_cursor = delivery.slots[-1] if len(delivery.slots) == SLOTS_A_COMMIT else ""
        return delivery

    def _count(self) -> None:
        if (started := time.monotonic()) >= self._next_count:
            self.progress = passes.progress(self._db)
            # Counting reads every row, so a long queue is counted less often.
            self._next_count = started + max(0.4, (time.monotonic() - started) * 50)

    def leave(self, pending: Pending, ran_out: bool) -> None:
        """Make the last commit of a run, which ends the pass if it `ran_out` of work."""
        self._write(pending)
        with self._db.transaction():
            self.queue.release_unknown(set())
            self._membership.leave()
            is_ours = passes.is_current(self._db, self.current.id)
            if ran_out and is_ours and passes.is_empty(self.queue):
                self._store.finish_pass()
                self._db.execute("UPDATE job SET finished = 1")
        self.progress = passes.progress(self._db)
        self._store.leave()

    def close(self) -> None:
        self._resources.close()
