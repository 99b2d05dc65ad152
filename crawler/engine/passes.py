"""A job's passes and workers: who is at work, and when a pass begins and ends.

A pass is one walk from the start requests to the end, over any number of runs and workers.
"""

import time
from collections.abc import Callable, Collection, Sequence
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from crawler.engine.frontier import PAST_DEPTH_LIMIT, SUSPECT_CRASHES, Queue, State
from crawler.errors import BadUsage
from crawler.storage.database import Database

if TYPE_CHECKING:
    from crawler.engine.committer import Store

LEASE_SECONDS = 20.0
HEARTBEAT_SECONDS = 2.0
# After a database outage every lease looks dead, until its worker has had time to come back.
GRACE_SECONDS = 8.0


class Start(Enum):
    """How a run came to its pass."""

    NEW = "Starting"
    RESUMED = "Resuming"
    # The job had finished a pass before.
    AGAIN = "Refreshing"


class Pass(NamedTuple):
    """The pass that a run works on."""

    id: int
    started_at: float
    start: Start


class RowCounts(NamedTuple):
    """How many rows are done, and how many are to come."""

    done: int
    queued: int


def begin(db: Database, store: "Store", digest: str) -> Pass:
    """Join the pass in hand, or start one.

    A job with a store starts each pass afresh, since the store remembers the pages. One without
    keeps its seen requests for good, as Scrapy's own JOBDIR does.
    """
    with db.transaction():
        job = db.row("SELECT catalog_id, digest, pass_id, started_at, finished FROM job")
        store_id, its_digest, pass_id, started_at, finished = job or (store.id, None, 0, 0, 1)
        is_ours = (store_id, its_digest) == (store.id, digest)
        if is_ours and not finished:
            return Pass(pass_id, started_at, Start.RESUMED)
        if job and not is_ours and not (store_id and store.id):
            raise BadUsage(f"{db.name} holds the job of another spider. Name another JOBDIR.")
        now = db.now()
        pass_id = store.new_pass(pass_id)
        for table in ("job", "urls", "state") if store.id else ("job",):
            db.execute(f"DELETE FROM {table}")
        db.execute("INSERT INTO job VALUES (?, ?, ?, ?, 0, 0)", store.id, digest, pass_id, now)
    return Pass(pass_id, now, Start.AGAIN if is_ours else Start.NEW)


def apply_depth_limit(db: Database, limit: int) -> None:
    """Queue or skip the rows that a changed limit bears on."""
    if not db.execute("UPDATE job SET depth_limit = ? WHERE depth_limit <> ?", limit, limit):
        return
    deepest = limit or 2**31
    db.execute(
        "UPDATE urls SET state = 'queued', reason = NULL"
        " WHERE state = 'skipped' AND barred = 0 AND depth <= ?",
        deepest,
    )
    db.execute(
        "UPDATE urls SET state = 'skipped', reason = ?"
        " WHERE state IN ('queued', 'dead') AND depth > ?",
        PAST_DEPTH_LIMIT,
        deepest,
    )


def is_current(db: Database, pass_id: int) -> bool:
    """Say whether this is still the job's pass. Another worker may have begun the next."""
    return bool(db.value("SELECT 1 FROM job WHERE pass_id = ?", pass_id))


def progress(db: Database) -> RowCounts:
    counts = db.row(
        "SELECT count(*) FILTER (WHERE state = 'done'),"
        " count(*) FILTER (WHERE state NOT IN ('done', 'skipped')) FROM urls"
    )
    assert counts
    return RowCounts(*counts)


class Leftovers(NamedTuple):
    """What is left of a pass when no worker can do any more."""

    # The slots that still have rows, since their servers are down.
    slots: Sequence[str] = ()
    # If there are any: all the slots that have given this pass a page.
    working: Collection[str] = ()


def leftovers(queue: Queue, is_down: Callable[[str], bool]) -> Leftovers | None:
    """Return what is left for an idle worker, or None while any worker has work or will have."""
    db = queue.db
    with db.transaction():
        # In this order, since others may take leases meanwhile but can't give any back.
        if not all(map(is_down, queue.slots())) or _has_leases(db):
            return None
        dead_letters = list(queue.slots(state=State.DEAD))
        revive = "UPDATE urls SET state = 'queued' WHERE state = 'dead' AND lane IN ({})"
        db.execute_in(revive, dead_letters)
        if not all(map(is_down, dead_letters)):
            return None
        down = list(queue.slots())
        if not down:
            return Leftovers()
        query = "SELECT DISTINCT lane FROM urls WHERE outcome = 'ok'"
        return Leftovers(down, working={slot for (slot,) in db.rows(query)})


def is_empty(queue: Queue) -> bool:
    return not (any(queue.slots()) or any(queue.slots(state=State.DEAD)) or _has_leases(queue.db))


def _has_leases(db: Database) -> bool:
    return bool(db.value("SELECT 1 FROM urls WHERE state = 'leased' ORDER BY worker LIMIT 1"))


def in_redirect_loops(db: Database) -> set[str]:
    """Return the keys in redirect loops, each step of which looked like an ordinary move."""
    moves: dict[str, str] = dict(
        db.rows(
            "SELECT a.key, a.moved_to FROM urls a JOIN urls b ON b.key = a.moved_to"
            " WHERE a.outcome = 'moved' AND b.outcome = 'moved'"
        )
    )
    while ending := [key for key, target in moves.items() if target not in moves]:
        for key in ending:
            del moves[key]
    return set(moves)


class Membership:
    """One worker's heartbeat."""

    def __init__(self, db: Database, worker: str) -> None:
        self._db = db
        self._worker = worker
        self._next_beat = self._trusted_at = 0.0

    def join(self, *, alone: bool) -> None:
        """Start to beat. A worker that is `alone` holds the job's lock, so any other is dead."""
        if alone:
            with self._db.transaction():
                self._db.execute("DELETE FROM workers")
        self.beat()

    def lost_contact(self) -> None:
        self._next_beat = 0.0
        self._trusted_at = time.monotonic() + GRACE_SECONDS

    def beat(self) -> None:
        """Renew our leases, however long their pages take, and return those of the dead."""
        if time.monotonic() < self._next_beat:
            return
        with self._db.transaction():
            now = self._db.now()
            entry = {"name": self._worker, "expires_at": now + LEASE_SECONDS}
            self._db.upsert("workers", "name", [entry])
            if time.monotonic() >= self._trusted_at:
                # One that expires far ahead was stamped by a clock that has since been set back.
                self._db.execute(
                    "DELETE FROM workers WHERE expires_at < ? OR expires_at > ?",
                    now,
                    now + 2 * LEASE_SECONDS,
                )
                # A suspect's crashes count only once it is sent; see `Queue.count_crash`.
                self._db.execute(
                    "UPDATE urls SET state = 'queued', worker = NULL,"
                    " crashes = CASE WHEN crashes < ? THEN crashes + 1 ELSE crashes END"
                    " WHERE state = 'leased' AND worker NOT IN (SELECT name FROM workers)",
                    SUSPECT_CRASHES,
                )
        self._next_beat = time.monotonic() + HEARTBEAT_SECONDS

    def leave(self) -> None:
        self._db.execute("DELETE FROM workers WHERE name = ?", self._worker)


def living_workers(db: Database) -> set[str]:
    return {name for (name,) in db.rows("SELECT name FROM workers")}


def has_workers(db: Database) -> bool:
    """Say whether a crawl has shown signs of life in the last few heartbeats."""
    recent = db.now() + LEASE_SECONDS - 3 * HEARTBEAT_SECONDS
    return bool(db.value("SELECT 1 FROM workers WHERE expires_at > ?", recent))
