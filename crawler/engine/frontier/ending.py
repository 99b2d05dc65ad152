"""The end of a pass: whether it has come, and what can be settled only then."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from crawler.catalog.batch import Batch
from crawler.catalog.results import FetchResult
from crawler.catalog.write_links import LinkPage, write_links
from crawler.catalog.write_results import write_results
from crawler.engine.frontier.passes import is_open
from crawler.engine.frontier.queue import Queue
from crawler.github.keys import sub_page_key
from crawler.storage.database import Database


class Ending(NamedTuple):
    """No work is left, or with `problem`, none that can be done now."""

    problem: str | None = None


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
        FetchResult(key, kind, depth, found_on, outcome="failed", reason=reason)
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
