"""What the catalog can be told only at the end of a pass."""

from collections.abc import Iterator

import orjson

from crawler.catalog import passes
from crawler.catalog.batch import Batch
from crawler.catalog.losses.settling import settle
from crawler.catalog.results import VIA, FetchResult, HoldState, Kind
from crawler.catalog.write_links import LinkPage, write_links
from crawler.catalog.write_pages import forget_page
from crawler.catalog.write_results import write_results
from crawler.engine.frontier.ending import in_redirect_loops
from crawler.engine.frontier.rows import REQUEST
from crawler.github.keys import sub_page_key
from crawler.jobs.stats import OUTCOME
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome

LOOP = "redirect loop"
REDIRECTED_TO = """
    SELECT v.key, v.data FROM pages p JOIN visits v ON v.key = p.key WHERE v.data LIKE ?
"""
UNCONFIRMED = """
    SELECT v.key, v.reason FROM held_answers h JOIN visits v ON v.key = h.key
    WHERE h.pass_id = ? AND h.state = ?
"""


def finish_pass(frontier: Database, batch: Batch) -> None:
    catalog = batch.db
    settle(batch)
    # From the catalog, which may have settled them before a crash cost the frontier its part.
    frontier.execute_values(
        "UPDATE urls SET outcome = 'failed', reason = v.column2, moved_to = NULL"
        " FROM (VALUES {}) AS v WHERE key = v.column1 AND outcome IN ('ok', 'gone', 'moved')",
        catalog.rows(UNCONFIRMED, batch.pass_id, HoldState.UNCONFIRMED),
    )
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
    catalog.execute_in("DELETE FROM renames WHERE old_key IN ({})", [r.key for r in failed])
    write_links(batch, list(_dropped_sub_pages(frontier, catalog)))
    for key in list(_former_stand_ins(frontier, catalog)):
        forget_page(batch, key)
    passes.finish_pass(batch, depth_limit=frontier.value("SELECT depth_limit FROM job"))


def _former_stand_ins(frontier: Database, catalog: Database) -> Iterator[str]:
    """Pages, such as a login form, met only through a temporary redirect that has now ended."""
    for key, data in catalog.rows(REDIRECTED_TO, f'%"{VIA}"%'):
        start = orjson.loads(data).get(VIA, [key])[0]
        is_back = frontier.value("SELECT outcome FROM urls WHERE key = ?", start) == Outcome.OK
        if is_back and not frontier.value("SELECT 1 FROM urls WHERE key = ?", key):
            yield key


def _dropped_sub_pages(frontier: Database, catalog: Database) -> Iterator[LinkPage]:
    """Sub-pages that a list, read in this pass, no longer leads to."""
    for list_id, key, repo, page in catalog.rows(
        "SELECT DISTINCT r.id, r.key, r.repo, l.page FROM links l"
        " JOIN repos r ON r.id = l.source_id WHERE l.page <> '' AND l.removed_at IS NULL"
    ):
        was_read = frontier.value("SELECT outcome FROM urls WHERE key = ?", key) == Outcome.OK
        query = "SELECT 1 FROM urls WHERE key = ? AND barred = 0"
        if was_read and not frontier.value(query, sub_page_key(key, page)):
            yield LinkPage(list_id, repo, page, [])


def seed_problem(frontier: Database) -> str | None:
    """Why no seed gave a page, if none did."""
    seeds = "FROM urls WHERE depth = 0 AND kind <> 'sub_page'"
    if frontier.value(f"SELECT 1 {seeds} AND outcome = 'ok' LIMIT 1"):
        return None
    name = f"CASE kind WHEN '{REQUEST}' THEN url ELSE key END"
    seed = frontier.row(
        f"SELECT {name}, {OUTCOME}, reason {seeds} ORDER BY outcome = 'moved', key LIMIT 1"
    )
    return f"No seed could be read. {seed[0]}: {seed[1]} ({seed[2]})" if seed else None
