"""Writes the records of a site's pages, one for each URL."""

from collections.abc import Sequence

from crawler.catalog.batch import Batch, TableRow, read_rows, write_rows
from crawler.catalog.events import Change, Event
from crawler.catalog.page_events import note_page_changes
from crawler.catalog.records import PAGE_FIELDS, PageRecord, to_columns
from crawler.catalog.results import FetchResult

COLUMNS = ("key", "twin_digest", "main_digest", *PAGE_FIELDS)


def write_pages(batch: Batch, results: Sequence[FetchResult]) -> None:
    rows: dict[str, TableRow] = {}
    for result in results:
        content = result.content
        assert content and content.record
        rows[result.key] = to_columns(PageRecord, content.record) | {
            "key": result.key,
            "twin_digest": content.twin_digest,
            "main_digest": content.main_digest,
        }
        batch.texts[result.key] = content.text
    stored = read_rows(batch.db, "pages", COLUMNS, rows)
    for key, old in stored.items():
        row = rows[key]
        row["depth"] = min(old["depth"], row["depth"])
        batch.replace_raw_page(old["html_sha256"], row["html_sha256"])
        # Whether a page is compared with others is for the crawl that fetched it to say.
        if batch.pass_id is None and not (old["twin_digest"] and row["twin_digest"]):
            row["twin_digest"] = old["twin_digest"]
    written = write_rows(batch.db, "pages", "key", [(stored.get(k), r) for k, r in rows.items()])
    batch.stale.update(row["key"] for row in written)
    note_page_changes(batch, stored, written)


def write_page_moved(batch: Batch, result: FetchResult) -> None:
    """Delete a page's record, since the page is recorded under the URL that it moved to."""
    for url, status, sha256 in batch.db.rows(
        "DELETE FROM pages WHERE key = ? RETURNING url, status, html_sha256", result.key
    ):
        batch.replace_raw_page(sha256, None)
        batch.forget_text(result.key)
        if status < 400 and result.content and result.content.outlinks:
            new_url = result.content.outlinks[0].url
            batch.events.append(Event(Change.RENAMED, new_url, new_url, title=url))


def forget_page(batch: Batch, key: str) -> None:
    """Delete a page's record, text and visit, as if it had never been fetched."""
    for table in ("pages", "visits"):
        query = f"DELETE FROM {table} WHERE key = ? RETURNING html_sha256"
        batch.replace_raw_page(batch.db.value(query, key), None)
    batch.forget_text(key)


def write_page_gone(batch: Batch, result: FetchResult) -> None:
    """Give a page's record the status that says that it is gone."""
    for url, title in batch.db.rows(
        "UPDATE pages SET status = ? WHERE key = ? AND status < 400 RETURNING url, title",
        result.status,
        result.key,
    ):
        batch.events.append(Event(Change.GONE, result.key, url, title=title))
        batch.stale.add(result.key)
