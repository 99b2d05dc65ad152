"""Writes the records of a site's pages, one for each URL."""

import math
from collections.abc import Sequence

from crawler.catalog.batch import Batch, TableRow, read_rows, write_rows
from crawler.catalog.events import Change, Event
from crawler.catalog.records import PAGE_FIELDS, PageRecord, to_columns
from crawler.catalog.results import FetchResult, unpack_outlinks
from crawler.catalog.visits import read_visits
from crawler.extract.limits import MAX_REDIRECTS
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.urls import drop_anchor, normalize_url

COLUMNS = ("key", "twin_digest", "main_digest", "canonical", "is_stub", *PAGE_FIELDS)
NOTE_PASS = """
    INSERT INTO site_passes (pass_id, crawl)
    SELECT p.id, coalesce(j.spider || j.arguments, p.job)
    FROM passes p LEFT JOIN jobs j ON j.location = p.job WHERE p.id = ?
    ON CONFLICT DO NOTHING
"""
EARLIER_DEPTH_LIMITS = """
    SELECT DISTINCT earlier.depth_limit FROM site_passes this
    JOIN site_passes earlier ON earlier.crawl = this.crawl AND earlier.pass_id < this.pass_id
    JOIN passes p ON p.id = earlier.pass_id
    WHERE this.pass_id = ? AND p.finished_at IS NOT NULL
"""
DUPLICATES = """
    SELECT o.key FROM pages p JOIN pages o
        ON (o.html_sha256 = p.html_sha256 OR o.twin_digest = p.twin_digest)
    WHERE p.key = ? AND p.twin_digest <> '' AND o.twin_digest <> '' AND o.status = p.status
    LIMIT ?
"""


def write_pages(batch: Batch, results: Sequence[FetchResult]) -> None:
    rows: dict[str, TableRow] = {}
    for result in results:
        content = result.content
        assert content and content.record
        rows[result.key] = to_columns(PageRecord, content.record) | {
            "key": result.key,
            "twin_digest": content.twin_digest,
            "main_digest": content.main_digest,
            "canonical": content.canonical,
            "is_stub": int(content.is_stub),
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
    _note_added(batch, stored, written)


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


def find_page(db: Database, text: str) -> str | None:
    """Return the key of the page that a URL is, or redirects to as far as a crawl has seen."""
    url = normalize_url(text)
    if not url:
        return None
    key = drop_anchor(url)
    if not read_visits(db, [key]):
        key = key.partition("#")[0]
    found = None
    for _ in range(MAX_REDIRECTS):
        page = db.row("SELECT is_stub, canonical FROM pages WHERE key = ?", key)
        visit = read_visits(db, [key]).get(key)
        if page:
            found = key
            target = page[1] if page[0] else None
        elif visit and visit.outcome == Outcome.MOVED:
            target = next((outlink.url for outlink in unpack_outlinks(visit.leads)), None)
        else:
            target = None
        if not target:
            break
        key = drop_anchor(target)
    return found


def _note_added(batch: Batch, stored: dict[str, TableRow], written: list[TableRow]) -> None:
    """Note an event for each of the `written` pages that is new, or is back."""
    if batch.pass_id is None or not written:
        return
    batch.db.execute(NOTE_PASS, batch.pass_id)
    named = batch.db.rows_in(
        "SELECT key FROM pages WHERE status = 200 AND canonical IS NULL AND key IN ({})",
        {row["canonical"] for row in written} - {None},
    )
    rows = [row for row in written if not row["is_stub"] and (row["canonical"],) not in named]
    new = _keys_new_to_site(batch, [row for row in rows if row["key"] not in stored])
    new |= {key for key, old in stored.items() if old["status"] >= 400}
    # Content that is under several URLs gets one event, under the first and shortest.
    for row in sorted(rows, key=lambda row: (len(row["url"]), row["url"])):
        key = row["key"]
        if key not in new:
            continue
        duplicates = batch.db.rows(DUPLICATES, key, len(new) + 1)
        if new.issuperset(other for (other,) in duplicates):
            batch.events.append(Event(Change.ADDED, key, row["url"], title=row["title"]))
        new.remove(key)


def _keys_new_to_site(batch: Batch, rows: list[TableRow]) -> set[str]:
    """Return the keys of those new records that were not there when the site was last crawled."""
    db = batch.db
    limits = db.rows(EARLIER_DEPTH_LIMITS, batch.pass_id) if rows else []
    if not limits:
        return set()
    deepest = max(limit or math.inf for (limit,) in limits)
    keys = {row["key"] for row in rows if row["depth"] <= deepest}
    redirected = db.rows_in("SELECT target FROM held_answers WHERE target IN ({})", keys)
    keys -= {key for (key,) in redirected}
    unread = (Outcome.FAILED, Outcome.DISALLOWED, Outcome.SKIPPED)
    keys -= {key for key, visit in read_visits(db, keys).items() if visit.outcome in unread}
    keys -= {event.key for event in batch.events if event.change == Change.RENAMED}
    query = "SELECT key FROM events WHERE pass_id = ? AND change = ? AND key IN ({})"
    return keys - {key for (key,) in db.rows_in(query, keys, batch.pass_id, Change.RENAMED)}
