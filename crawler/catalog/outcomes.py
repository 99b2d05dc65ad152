"""Reads what became of every URL that any job met."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby
from typing import Any

from crawler.catalog.records import OutcomeRecord
from crawler.storage import Storage
from crawler.storage.database import Database, chunked, marks
from crawler.storage.outcomes import Outcome
from crawler.urls.github import GITHUB, url_of

# An answer from the server outranks a place in a queue, which outranks a refusal.
FROM_CATALOG = """
    SELECT key, 0, CASE WHEN original IS NULL THEN outcome ELSE 'skipped' END,
        coalesce('duplicate of ' || original, reason), depth, found_on, NULL
    FROM (
        SELECT v.*, (
            SELECT original FROM page_originals p
            WHERE p.key = v.key AND v.outcome = 'ok' AND p.original <> p.url
        ) AS original
        FROM visits v {where}
    ) visited ORDER BY key
"""
# An ordinary request's key is its fingerprint, which would tell people nothing.
FROM_FRONTIER = """
    SELECT key, CASE WHEN state = 'skipped' THEN 2 + barred ELSE 1 END,
        CASE state WHEN 'skipped' THEN 'skipped' WHEN 'done' THEN outcome ELSE 'queued' END,
        reason, depth, found_on, CASE kind WHEN 'request' THEN url END
    FROM urls {where} ORDER BY key
"""
USUAL_REASONS = {Outcome.OK: "fetched", Outcome.QUEUED: "not fetched yet"}


def github_url(catalog: Database) -> str:
    """Return the GITHUB_URL of the latest crawl."""
    return str(catalog.value("SELECT value FROM meta WHERE name = 'github_url'") or GITHUB)


def all_outcomes(storage: Storage, catalog: Database) -> Iterator[OutcomeRecord]:
    """Stream one outcome a URL."""
    for _, outcome in _merged(storage, catalog, ""):
        yield outcome


def outcomes_of(
    storage: Storage, catalog: Database, keys: Iterable[str]
) -> dict[str, OutcomeRecord]:
    """Return the outcomes of those of `keys` that were met."""
    found: dict[str, OutcomeRecord] = {}
    for chunk in chunked(keys, 5000):
        found.update(_merged(storage, catalog, f"WHERE key IN ({marks(chunk)})", *chunk))
    return found


def _merged(
    storage: Storage, catalog: Database, where: str, *params: Any
) -> Iterator[tuple[str, OutcomeRecord]]:
    base = github_url(catalog)
    with ExitStack() as stack:
        streams = [catalog.stream(FROM_CATALOG.format(where=where), *params)]
        for _, frontier in storage.frontiers(catalog):
            stack.enter_context(frontier)
            streams.append(frontier.stream(FROM_FRONTIER.format(where=where), *params))
        merged = heapq.merge(*streams, key=lambda row: (row[0], row[1], row[4]))
        for key, rows in groupby(merged, key=lambda row: row[0]):
            _, _, outcome, reason, depth, found_on, url = next(rows)
            record = OutcomeRecord(
                url=url or url_of(key, base),
                outcome=outcome,
                reason=reason or USUAL_REASONS.get(outcome, ""),
                depth=depth,
                found_on=found_on and url_of(found_on, base),
            )
            yield key, record
