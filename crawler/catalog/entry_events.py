"""Makes events of the entries that a crawl finds added, removed and relinked.

An event is never taken back, so a link that came or left waits in `pending_entries` while the
pass may yet show it to be no news: it may turn up on another page, or its repository be renamed.
"""

from collections.abc import Collection, Iterator

from crawler.catalog.batch import Batch, TableRow
from crawler.catalog.entries import (
    Difference,
    Entries,
    address_of,
    by_address,
    compare,
    entry_event,
    moves_of,
    stored_entry,
)
from crawler.catalog.events import NO_PASS, Change, Event, read_events
from crawler.extract.model import Link
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.urls.github import sub_page_key

ENTRIES = """
    SELECT l.id, p.is_new, l.removed_at IS NULL AND l.kind = 'entry',
        l.target, l.url, l.title, l.description, l.section
    FROM links l LEFT JOIN pending_entries p ON p.link_id = l.id
    WHERE l.source_id = ? AND (l.removed_at IS NULL OR p.link_id IS NOT NULL)
    ORDER BY l.page, l.position
"""
ADD_PENDING = """
    INSERT INTO pending_entries (link_id, list_id, pass_id, has_waited, is_new)
    SELECT l.id, l.source_id, v.column4, 0, v.column5 FROM (VALUES {}) AS v
    JOIN links l ON l.source_id = v.column1 AND l.page = v.column2 AND l.digest = v.column3
    WHERE TRUE ON CONFLICT DO NOTHING
"""
WAITING_LISTS = """
    SELECT p.list_id, r.key, max(p.has_waited) FROM pending_entries p
    JOIN repos r ON r.id = p.list_id WHERE p.pass_id = ? GROUP BY p.list_id, r.key
"""
FAILED_SUB_PAGE = "SELECT 1 FROM visits WHERE key > ? AND key < ? AND outcome = ? AND pass_id = ?"


def add_pending(batch: Batch, list_id: int, came: list[TableRow], left: list[TableRow]) -> None:
    """Note the entries that came to a list's pages and those that left, once they are written."""
    # What an unfinished pass left waiting is this pass's, now that it reads the list.
    query = "UPDATE pending_entries SET pass_id = ? WHERE list_id = ? AND pass_id <> ?"
    batch.db.execute(query, batch.pass_id, list_id, batch.pass_id)
    for is_new, links in enumerate((left, came)):
        rows = [(list_id, link["page"], link["digest"], batch.pass_id, is_new) for link in links]
        batch.db.execute_values(ADD_PENDING, rows)


def settle_waiting_lists(batch: Batch) -> None:
    """Make events of the entries that waited for the pass to end."""
    db = batch.db
    for list_id, key, has_waited in db.rows(WAITING_LISTS, batch.pass_id):
        pages = (sub_page_key(key, ""), sub_page_key(key, "\U0010ffff"))
        # The entry may be on the page that failed. One that fails for good must not hide it.
        may_move = not has_waited and db.value(
            FAILED_SUB_PAGE, *pages, Outcome.FAILED, batch.pass_id
        )
        settle_pending(batch, list_id, may_move=bool(may_move), may_be_renamed=False)
        db.execute("UPDATE pending_entries SET has_waited = 1 WHERE list_id = ?", list_id)


def settle_pending(batch: Batch, list_id: int, *, may_move: bool, may_be_renamed: bool) -> None:
    """Turn a list's pending entries into events, but for those that must go on waiting.

    With `may_move`, removals wait for its other pages. With `may_be_renamed`, a removal and an
    addition wait if they could be one repository under two names.
    """
    db = batch.db
    if not db.value("SELECT 1 FROM pending_entries WHERE list_id = ? LIMIT 1", list_id):
        return
    name = db.value("SELECT repo FROM repos WHERE id = ?", list_id)
    earlier, current, pending = _read_entries(db, list_id)
    before = by_address(earlier, name)
    after = by_address(current, name)
    difference = compare(db, before, after)

    waiting = set(difference.removed) if may_move else set()
    if may_be_renamed:
        waiting |= _possible_renames(db, before, after, difference)
    done = [link_id for link_id, address in pending.items() if address not in waiting]
    db.execute_in("DELETE FROM pending_entries WHERE link_id IN ({})", done)

    added = [after[address] for address in difference.added if address not in waiting]
    removed = [before[address] for address in difference.removed if address not in waiting]
    events = [entry_event(Change.ADDED, link, list_id, name) for link in added]
    for new, old in difference.relinked.items():
        event = entry_event(Change.RELINKED, after[new], list_id, name)
        events.append(event._replace(old_url=before[old].url))
    events += [entry_event(Change.REMOVED, link, list_id, name) for link in removed]
    batch.events += _not_read_by_history(batch, list_id, events)

    for new, old in (difference.relinked | difference.respelled).items():
        _inherit_dates(db, list_id, after[new].url, before[old].url)
    db.execute_in(
        "UPDATE links SET listed_at = substr(first_seen, 1, 10)"
        " WHERE source_id = ? AND listed_at IS NULL AND kind = 'entry' AND url IN ({})",
        [link.url for link in added],
        list_id,
    )
    batch.stale.update(event.key for event in events if event.repo)
    batch.stale.add(name.lower())


def _read_entries(db: Database, list_id: int) -> tuple[list[Link], list[Link], dict[int, str]]:
    """Return a list's entries before the pending changes and after, and each pending address."""
    earlier = []
    current = []
    pending = {}
    for link_id, is_new, is_current, *fields in db.rows(ENTRIES, list_id):
        link = stored_entry(fields)
        if is_current:
            current.append(link)
        if is_new is not None:
            pending[link_id] = address_of(link.url, link.target)
        if is_new == 0 or (is_new is None and is_current):
            earlier.append(link)
    return earlier, current, pending


def _possible_renames(
    db: Database, before: Entries, after: Entries, difference: Difference
) -> set[str]:
    """Find where a repository that we have fetched gave way, in its section, to another."""
    left = {address: before[address] for address in difference.removed}
    keys = [link.target.lower() for link in left.values() if link.target]
    fetched = {key for (key,) in db.rows_in("SELECT key FROM repos WHERE key IN ({})", keys)}
    old = {a: link.section for a, link in left.items() if (link.target or "").lower() in fetched}
    new = {a: after[a].section for a in difference.added if after[a].target}
    sections = set(old.values()) & set(new.values())
    return {address for address, section in (old | new).items() if section in sections}


def _not_read_by_history(batch: Batch, list_id: int, events: Collection[Event]) -> Iterator[Event]:
    """Yield the events, less those that `history` read first. Those become this pass's."""
    # The id of the event behind each address's last move, if no crawl has seen it.
    unseen: dict[tuple[str, str], int] = {}
    if events and batch.db.value("SELECT 1 FROM histories WHERE list_id = ?", list_id):
        for stored in read_events(batch.db, list_id):
            for way, address in moves_of(stored.event):
                unseen.pop(("came", address), None)
                unseen.pop(("left", address), None)
                if stored.pass_id == NO_PASS:
                    unseen[way, address] = stored.id
    for event in events:
        same = [unseen[move] for move in moves_of(event) if move in unseen]
        batch.db.execute_in("UPDATE events SET pass_id = ? WHERE id IN ({})", same, batch.pass_id)
        if not same:
            yield event


def _inherit_dates(db: Database, list_id: int, url: str, old_url: str) -> None:
    """Give an entry at a new address the dates that it had at the old."""
    query = "SELECT min(first_seen), min(listed_at) FROM links WHERE source_id = ? AND url = ?"
    db.execute(
        "UPDATE links SET first_seen = ?, listed_at = coalesce(?, listed_at)"
        " WHERE source_id = ? AND url = ? AND kind = 'entry'",
        *db.rows(query, list_id, old_url)[0],
        list_id,
        url,
    )
