"""A pass: one walk from the seeds to the end, over any number of runs and workers."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import orjson

from crawler.catalog.batch import Batch
from crawler.catalog.results import Result
from crawler.catalog.write_links import LinkPage, write_links
from crawler.catalog.writer import write_results
from crawler.db import Database
from crawler.frontier.queue import PAST_DEPTH_LIMIT, Queue
from crawler.frontier.rows import NewRow
from crawler.keys import sub_page_key


@dataclass(frozen=True)
class JobSpec:
    spider: str
    arguments: dict[str, object]
    digest: str
    location: str
    depth_limit: int
    github_url: str | None


class Pass(NamedTuple):
    id: int
    started_at: float
    start: Literal["new", "resumed", "refresh"]


class Ending(NamedTuple):
    """No work is left, or with `problem`, none that can be done now."""

    problem: str | None = None


def begin(queue: Queue, catalog: Database, job: JobSpec, seeds: Iterable[NewRow]) -> Pass:
    """Join the pass in hand, or start one."""
    db = queue.db
    with db.transaction():
        catalog_id = _register(catalog, job)
        stored = db.row(
            "SELECT pass_id, started_at, depth_limit, finished FROM job"
            " WHERE catalog_id = ? AND digest = ?",
            *(catalog_id, job.digest),
        )
        if stored and not stored[3]:
            if stored[2] != job.depth_limit:
                _apply_depth_limit(db, job.depth_limit)
            return Pass(stored[0], stored[1], "resumed")
        with catalog.transaction():
            now = catalog.now()
            pass_id = catalog.value(
                "INSERT INTO passes (job, started_at) VALUES (?, ?) RETURNING id", job.location, now
            )
        db.execute("DELETE FROM urls")
        db.execute("DELETE FROM job")
        db.execute(
            "INSERT INTO job VALUES (?, ?, ?, ?, ?, 0)",
            *(catalog_id, job.digest, pass_id, now, job.depth_limit),
        )
        queue.add(seeds)
    return Pass(pass_id, now, "refresh" if stored else "new")


def _register(catalog: Database, job: JobSpec) -> str:
    """Enter the job in the catalog. The id tells a frontier if its catalog was replaced."""
    arguments = orjson.dumps(job.arguments).decode()
    with catalog.transaction():
        catalog.execute(
            "INSERT INTO meta VALUES ('id', ?) ON CONFLICT DO NOTHING", uuid.uuid4().hex
        )
        if job.github_url:
            catalog.upsert("meta", "name", [{"name": "github_url", "value": job.github_url}])
        entry = {"location": job.location, "spider": job.spider, "arguments": arguments}
        catalog.upsert("jobs", "location", [entry])
        return str(catalog.value("SELECT value FROM meta WHERE name = 'id'"))


def _apply_depth_limit(db: Database, limit: int) -> None:
    db.execute("UPDATE job SET depth_limit = ?", limit)
    deepest = limit or 2**31
    db.execute(
        "UPDATE urls SET state = 'queued', reason = NULL"
        " WHERE state = 'skipped' AND barred = 0 AND depth <= ?",
        deepest,
    )
    db.execute(
        "UPDATE urls SET state = 'skipped', reason = ?"
        " WHERE state IN ('queued', 'dead') AND depth > ?",
        *(PAST_DEPTH_LIMIT, deepest),
    )


def is_open(db: Database, pass_id: int) -> bool:
    return bool(db.value("SELECT 1 FROM job WHERE pass_id = ? AND finished = 0", pass_id))


def conclude(
    queue: Queue, catalog: Database, pass_id: int, outage_of: Callable[[str], str | None]
) -> Ending | None:
    """Called by an idle worker. Returns None while anyone has work, or will have."""
    db = queue.db
    with db.transaction():
        if not is_open(db, pass_id):
            return Ending()
        # In this order, since others may take leases meanwhile but can't give any back.
        if not all(map(outage_of, queue.lanes())):
            return None
        if db.value("SELECT 1 FROM urls WHERE state = 'leased' ORDER BY worker LIMIT 1"):
            return None
        if revived := [lane for lane in queue.lanes(state="dead") if not outage_of(lane)]:
            query = "UPDATE urls SET state = 'queued' WHERE state = 'dead' AND lane IN ({})"
            db.execute_in(query, revived)
            return None
        down = {lane: outage_of(lane) for lane in (*queue.lanes(), *queue.lanes(state="dead"))}
        # A server that gave pages before is waited for. One that never did, where others
        # have, is a dead link, and must not keep the pass open for ever.
        working = _working_lanes(db) if down else set()
        if awaited := [lane for lane in down if lane in working or not working]:
            return Ending(down[awaited[0]])
        with catalog.transaction():
            batch = Batch(catalog, pass_id, catalog.now())
            for lane, cause in down.items():
                _fail(db, batch, "lane = ? AND state IN ('queued', 'dead')", lane, str(cause))
            for key in _in_redirect_loops(db):
                _fail(db, batch, "key = ?", key, "redirect loop")
                catalog.execute("DELETE FROM renames WHERE old_key = ?", key)
            write_links(batch, list(_dropped_sub_pages(db, catalog)))
            batch.finish()
            catalog.execute("UPDATE passes SET finished_at = ? WHERE id = ?", batch.now, pass_id)
        db.execute("UPDATE job SET finished = 1")
    return Ending()


def _working_lanes(db: Database) -> set[str]:
    return {lane for (lane,) in db.rows("SELECT DISTINCT lane FROM urls WHERE outcome = 'ok'")}


def _fail(db: Database, batch: Batch, where: str, value: str, reason: str) -> None:
    failed = db.rows(
        f"UPDATE urls SET state = 'done', outcome = 'failed', reason = ? WHERE {where}"
        " RETURNING key, kind, depth, found_on",
        *(reason, value),
    )
    results = [
        Result(key, kind, depth, found_on, outcome="failed", reason=reason)
        for key, kind, depth, found_on in failed
    ]
    write_results(batch, results)


def _in_redirect_loops(db: Database) -> set[str]:
    """Found at the end, since each step of a loop looks like an ordinary move."""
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


def _dropped_sub_pages(db: Database, catalog: Database) -> Iterator[LinkPage]:
    """Sub-pages that a list, read in this pass, no longer leads to."""
    for list_id, key, repo, page in catalog.rows(
        "SELECT DISTINCT r.id, r.key, r.repo, l.page FROM links l"
        " JOIN repos r ON r.id = l.source_id WHERE l.page <> '' AND l.removed_at IS NULL"
    ):
        if db.value("SELECT outcome FROM urls WHERE key = ?", key) == "ok" and not db.value(
            "SELECT 1 FROM urls WHERE key = ? AND barred = 0", sub_page_key(key, page)
        ):
            yield LinkPage(list_id, repo, page, [])


def requeue_failed(db: Database, catalog: Database) -> int:
    """Queue a job's failed URLs again, reopening its pass. Returns how many."""
    with db.transaction():
        failed = db.rows(
            "UPDATE urls SET state = 'queued', outcome = NULL, reason = NULL, attempts = 0,"
            " crashes = 0, not_before = 0"
            " WHERE outcome = 'failed' AND state IN ('done', 'queued') RETURNING key"
        )
        if failed:
            pass_id = db.value("UPDATE job SET finished = 0 RETURNING pass_id")
            with catalog.transaction():
                catalog.execute("UPDATE passes SET finished_at = NULL WHERE id = ?", pass_id)
                catalog.execute_in(
                    "UPDATE visits SET outcome = 'queued', reason = 'to be retried'"
                    " WHERE outcome = 'failed' AND key IN ({})",
                    [key for (key,) in failed],
                )
    return len(failed)


def mark_mended(db: Database, keys: Iterable[str]) -> None:
    """`reparse` has read these failed pages. A pass still open goes on to follow their links."""
    with db.transaction():
        state = "done" if db.value("SELECT finished FROM job") else "queued"
        db.execute_in(
            "UPDATE urls SET state = ?, outcome = 'ok', reason = NULL"
            " WHERE state = 'done' AND key IN ({})",
            keys,
            state,
        )
