"""Ends a pass in the catalog, and says why one failed."""

import logging
from collections.abc import Iterator

import orjson

from crawler.catalog.batch import Batch
from crawler.catalog.entry_events import settle_waiting_lists
from crawler.catalog.links import LinkPage, write_links
from crawler.catalog.losses import doubt_first_responses, end_waiting
from crawler.catalog.pages import forget_page
from crawler.catalog.renames import forget_renames
from crawler.catalog.results import VIA, FetchResult, HoldState, Kind
from crawler.catalog.stats import OUTCOME, search_totals
from crawler.catalog.writer import commits_of, write_results
from crawler.engine.frontier import REQUEST
from crawler.engine.passes import in_redirect_loops
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.urls.github import sub_page_key

logger = logging.getLogger(__name__)

# Repositories come and go while a search is read, so it has not failed if it misses this share.
TOLERATED_SHORTFALL = 0.01

# In the frontier's `state`: how many times the catalog was written for the job.
COMMITS = "catalog_commits"
LOOP = "redirect loop"
REDIRECTED_TO = """
    SELECT v.key, v.data FROM pages p JOIN visits v ON v.key = p.key WHERE v.data LIKE ?
"""
UNCONFIRMED = """
    SELECT v.key, v.reason FROM held_answers h JOIN visits v ON v.key = h.key
    WHERE h.pass_id = ? AND h.state = ?
"""


def finish_pass(frontier: Database, batch: Batch) -> None:
    """Write all that can be known only at the end of a pass."""
    catalog = batch.db
    settle_losses(batch)
    # From the catalog, which may have settled them before a crash cost the frontier its part.
    frontier.execute_values(
        "UPDATE urls SET outcome = 'failed', reason = v.column2, moved_to = NULL"
        " FROM (VALUES {}) AS v WHERE key = v.column1 AND outcome IN ('ok', 'gone', 'moved')",
        catalog.rows(UNCONFIRMED, batch.pass_id, HoldState.UNCONFIRMED),
    )
    _fail_redirect_loops(frontier, batch)
    write_links(batch, list(_dropped_sub_pages(frontier, catalog)))
    for key in list(_ended_redirect_targets(frontier, catalog)):
        forget_page(batch, key)
    mark_finished(batch, depth_limit=frontier.value("SELECT depth_limit FROM job"))


def settle_losses(batch: Batch) -> None:
    """Write the changes that waited for the end of the pass, but for those that are losses."""
    for results in end_waiting(batch.db, batch.pass_id):
        write_results(batch, results)
        batch.finish()
    doubt_first_responses(batch)


def mark_finished(batch: Batch, depth_limit: int = 0) -> None:
    """Tell the changes that waited for the pass to end, and finish the batch and the pass."""
    db = batch.db
    settle_waiting_lists(batch)
    batch.finish()
    db.execute(
        "UPDATE site_passes SET depth_limit = ? WHERE pass_id = ?", depth_limit, batch.pass_id
    )
    db.execute("UPDATE passes SET finished_at = ? WHERE id = ?", batch.now, batch.pass_id)


def _fail_redirect_loops(frontier: Database, batch: Batch) -> None:
    looping = frontier.rows_in(
        "UPDATE urls SET state = 'done', outcome = 'failed', reason = ? WHERE key IN ({})"
        " RETURNING key, kind, depth, found_on",
        in_redirect_loops(frontier),
        LOOP,
    )
    failed = [
        FetchResult(key, Kind(kind), depth, found_on, outcome=Outcome.FAILED, reason=LOOP)
        for key, kind, depth, found_on in looping
        if kind != REQUEST
    ]
    write_results(batch, failed)
    forget_renames(batch.db, [result.key for result in failed])


def _ended_redirect_targets(frontier: Database, catalog: Database) -> Iterator[str]:
    """Yield pages, such as a login form, met only through a temporary redirect that has ended."""
    for key, data in catalog.rows(REDIRECTED_TO, f'%"{VIA}"%'):
        start = orjson.loads(data).get(VIA, [key])[0]
        is_back = frontier.value("SELECT outcome FROM urls WHERE key = ?", start) == Outcome.OK
        if is_back and not frontier.value("SELECT 1 FROM urls WHERE key = ?", key):
            yield key


def _dropped_sub_pages(frontier: Database, catalog: Database) -> Iterator[LinkPage]:
    """Yield, as empty, the sub-pages that a list read in this pass no longer leads to."""
    for list_id, key, repo, page in catalog.rows(
        "SELECT DISTINCT r.id, r.key, r.repo, l.page FROM links l"
        " JOIN repos r ON r.id = l.source_id WHERE l.page <> '' AND l.removed_at IS NULL"
    ):
        was_read = frontier.value("SELECT outcome FROM urls WHERE key = ?", key) == Outcome.OK
        query = "SELECT 1 FROM urls WHERE key = ? AND barred = 0"
        if was_read and not frontier.value(query, sub_page_key(key, page)):
            yield LinkPage(list_id, repo, page, [])


def seed_problem(frontier: Database) -> str | None:
    """Say why no seed gave a page, if none did."""
    seeds = "FROM urls WHERE depth = 0 AND kind <> 'sub_page'"
    if frontier.value(f"SELECT 1 {seeds} AND outcome = 'ok' LIMIT 1"):
        return None
    name = f"CASE kind WHEN '{REQUEST}' THEN url ELSE key END"
    seed = frontier.row(
        f"SELECT {name}, {OUTCOME}, reason {seeds} ORDER BY outcome = 'moved', key LIMIT 1"
    )
    return f"No seed could be read. {seed[0]}: {seed[1]} ({seed[2]})" if seed else None


def search_problem(frontier: Database) -> str | None:
    """Say why a search that has been read to its end did not give what it should, if it did not."""
    searches = "FROM urls WHERE kind = 'search'"
    if frontier.value(f"SELECT 1 {searches} AND state <> 'done' LIMIT 1"):
        return None
    if reason := frontier.value(f"SELECT reason {searches} AND outcome <> 'ok' LIMIT 1"):
        return f"GitHub's search failed ({reason}). `retry` queues it again."
    totals = search_totals(frontier)
    if totals and not totals.counted:
        return "GitHub's search matches no repository. It takes an unknown qualifier for a word."
    if totals and totals.shortfall > TOLERATED_SHORTFALL * totals.counted:
        return f"The search is incomplete: {totals.describe(finished=True)}."
    return None


def note_commits(frontier: Database, count: int) -> None:
    frontier.upsert("state", "name", [{"name": COMMITS, "value": str(count)}])


def end_pass_if_restored(frontier: Database, catalog: Database, catalog_id: str) -> None:
    """End a job's pass if the catalog is older than its queue, as a restored one is.

    Both count the job's commits. The catalog is written first, so its count is never the lower.
    """
    with frontier.transaction():
        query = "SELECT digest, pass_id FROM job WHERE finished = 0 AND catalog_id = ?"
        job = frontier.row(query, catalog_id)
        if not job:
            return
        digest, pass_id = job
        expected = frontier.value("SELECT value FROM state WHERE name = ?", COMMITS)
        has_pass = catalog.value("SELECT 1 FROM passes WHERE id = ?", pass_id)
        if not has_pass or commits_of(catalog, digest) < int(expected or 0):
            logger.warning(
                "The catalog is older than this job's queue, so the pass starts again. "
                "Pages that the catalog has are reused."
            )
            frontier.execute("UPDATE job SET finished = 1")
