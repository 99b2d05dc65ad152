"""One row a URL of a site."""

from collections.abc import Sequence
from typing import Any

import orjson

from crawler.catalog.batch import Batch
from crawler.catalog.records import PAGE_FIELDS
from crawler.catalog.results import FetchResult


def write_pages(batch: Batch, results: Sequence[FetchResult]) -> None:
    rows: dict[str, dict[str, Any]] = {}
    for result in results:
        assert result.content and result.content.record
        row = {name: result.content.record.get(name) for name in PAGE_FIELDS}
        row |= {"key": result.key, "twin_digest": result.content.twin_digest}
        row["extra"] = orjson.dumps(row["extra"] or {}, default=str).decode()
        rows[result.key] = row
        batch.texts[result.key] = result.content.text
    for key, depth, sha256 in batch.db.rows_in(
        "SELECT key, depth, html_sha256 FROM pages WHERE key IN ({})", rows
    ):
        rows[key]["depth"] = min(depth, rows[key]["depth"])
        batch.replace_page(sha256, rows[key]["html_sha256"])
    batch.db.upsert("pages", "key", list(rows.values()))


def write_page_moved(batch: Batch, result: FetchResult) -> None:
    """The page is recorded under the URL that it moved to."""
    for (sha256,) in batch.db.rows(
        "DELETE FROM pages WHERE key = ? RETURNING html_sha256", result.key
    ):
        batch.replace_page(sha256, None)
        batch.forget_text(result.key)


def write_page_gone(batch: Batch, result: FetchResult) -> None:
    """The record stays, with the status that says so."""
    if batch.db.execute(
        "UPDATE pages SET status = ? WHERE key = ? AND status < 400", result.status, result.key
    ):
        batch.changes.append(("lost", result.key, None))
        batch.stale.add(result.key)
