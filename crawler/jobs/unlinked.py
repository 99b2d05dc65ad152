"""A site's pages that a job once had, and that nothing led to in this pass."""

from collections.abc import Callable
from typing import NamedTuple

import orjson

from crawler.catalog.results import VIA
from crawler.engine.frontier.rows import State
from crawler.jobs.staged import DELTA_KEY
from crawler.storage.database import Database, chunked
from crawler.storage.outcomes import Outcome

# A start request is for the spider to make again, and so is one with a callback or meta of its own.
REACHED = """
    SELECT key, depth, found_on, data FROM urls
    WHERE kind = 'page' AND outcome = 'ok' AND depth > 0 AND request IS NULL
"""
KNOWN = """
    SELECT j.key, j.depth, j.found_on FROM job_pages j JOIN pages p ON p.key = j.key
    WHERE j.job = ? AND p.status < 400
"""
# In the `data` of a row that was queued for want of a link.
UNLINKED = "unlinked"


class KnownPage(NamedTuple):
    """A page, and where the job last found it."""

    url: str
    depth: int
    found_on: str | None


def remember_pages(frontier: Database, catalog: Database, job: str) -> None:
    """Note the pages of a pass, before the next one empties the frontier.

    Not those that the spider gave a `deltafetch_key`, nor a temporary redirect's target.
    """
    rows = (
        (job, key, depth, found_on)
        for key, depth, found_on, data in frontier.stream(REACHED)
        if {DELTA_KEY, VIA}.isdisjoint(orjson.loads(data or "{}"))
    )
    catalog.execute_values(
        "INSERT INTO job_pages VALUES {} ON CONFLICT (job, key) DO UPDATE"
        " SET depth = excluded.depth, found_on = excluded.found_on"
        " WHERE job_pages.depth <> excluded.depth OR job_pages.found_on <> excluded.found_on",
        rows,
    )


def unlinked_pages(
    frontier: Database, catalog: Database, is_wanted: Callable[[KnownPage], bool]
) -> list[KnownPage]:
    """Not those that are unreached only because they, or the way to them, are not wanted today."""
    unmet: dict[str, KnownPage] = {}
    for rows in chunked(catalog.stream(KNOWN, frontier.value("SELECT digest FROM job"))):
        met = frontier.rows_in("SELECT key FROM urls WHERE key IN ({})", [row[0] for row in rows])
        met_keys = {key for (key,) in met}
        unmet |= {row[0]: KnownPage(*row) for row in rows if row[0] not in met_keys}
    turned_away = frontier.rows_in(
        "SELECT key FROM urls WHERE (state = ? OR outcome IN (?, ?)) AND key IN ({})",
        {page.found_on for page in unmet.values()} - {None},
        State.SKIPPED,
        Outcome.SKIPPED,
        Outcome.DISALLOWED,
    )
    unwanted, found = {key for (key,) in turned_away}, []
    for page in sorted(unmet.values(), key=lambda page: (page.depth, page.url)):
        if page.found_on in unwanted or not is_wanted(page):
            unwanted.add(page.url)
        else:
            found.append(page)
    return found
