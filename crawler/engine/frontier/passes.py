"""A pass: one walk from the start requests to the end, over any number of runs and workers."""

from enum import Enum
from typing import NamedTuple, Protocol

from crawler.engine.frontier.queue import PAST_DEPTH_LIMIT
from crawler.errors import BadUsage
from crawler.storage.database import Database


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


class PassOwner(Protocol):
    """The part of a `Store` that numbers passes."""

    id: str

    def new_pass(self, previous: int) -> int: ...


def begin(db: Database, owner: PassOwner, digest: str) -> Pass:
    """Join the pass in hand, or start one.

    A job with a store starts each pass afresh, since the store remembers the pages. One without
    keeps its seen requests for good, as Scrapy's own JOBDIR does.
    """
    with db.transaction():
        job = db.row("SELECT catalog_id, digest, pass_id, started_at, finished FROM job")
        store_id, its_digest, pass_id, started_at, finished = job or (owner.id, None, 0, 0, 1)
        is_ours = (store_id, its_digest) == (owner.id, digest)
        if is_ours and not finished:
            return Pass(pass_id, started_at, Start.RESUMED)
        if job and not is_ours and not (store_id and owner.id):
            raise BadUsage(f"{db.name} holds the job of another spider. Name another JOBDIR.")
        now, pass_id = db.now(), owner.new_pass(pass_id)
        for table in ("job", "urls", "state") if owner.id else ("job",):
            db.execute(f"DELETE FROM {table}")
        db.execute("INSERT INTO job VALUES (?, ?, ?, ?, 0, 0)", owner.id, digest, pass_id, now)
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
    """False once another worker has finished this pass and begun the next."""
    return bool(db.value("SELECT 1 FROM job WHERE pass_id = ?", pass_id))


def progress(db: Database) -> tuple[int, int]:
    """How many rows are done, and how many are to come."""
    counts = db.row(
        "SELECT count(*) FILTER (WHERE state = 'done'),"
        " count(*) FILTER (WHERE state NOT IN ('done', 'skipped')) FROM urls"
    )
    assert counts
    return counts[0], counts[1]
