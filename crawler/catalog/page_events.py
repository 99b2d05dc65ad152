"""Which of a site's new and different pages are news."""

import math

from crawler.catalog.batch import Batch, TableRow
from crawler.catalog.events import Change, Event
from crawler.catalog.visits import read_visits
from crawler.storage.outcomes import Outcome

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


def note_page_changes(batch: Batch, stored: dict[str, TableRow], written: list[TableRow]) -> None:
    """Tell of the `written` pages, which were as in `stored` before."""
    if batch.pass_id is None or not written:
        return
    batch.db.execute(NOTE_PASS, batch.pass_id)
    changes = dict.fromkeys(
        _added(batch, [r for r in written if r["key"] not in stored]), Change.ADDED
    )
    for row in written:
        if old := stored.get(row["key"]):
            if old["status"] >= 400:
                changes[row["key"]] = Change.ADDED
            elif row["main_digest"] and old["main_digest"] not in ("", row["main_digest"]):
                changes[row["key"]] = Change.CHANGED
    # Content that is under several URLs is told once, under the first and shortest.
    untold = set(changes)
    for row in sorted(written, key=lambda row: (len(row["url"]), row["url"])):
        if (key := row["key"]) in changes:
            duplicates = batch.db.rows(DUPLICATES, key, len(untold) + 1)
            if untold.issuperset(other for (other,) in duplicates):
                batch.events.append(Event(changes[key], key, row["url"], title=row["title"]))
            untold.remove(key)


def _added(batch: Batch, rows: list[TableRow]) -> set[str]:
    """Of pages with no record, those that were not there when the site was last crawled."""
    db = batch.db
    if not rows or not (limits := db.rows(EARLIER_DEPTH_LIMITS, batch.pass_id)):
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
