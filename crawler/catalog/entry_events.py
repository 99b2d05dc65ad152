"""Which of a list's new and missing links are news.

An entry that leaves one page may be on another that the pass has yet to read. Events are never
taken back, so it waits in `dropped_entries` until all the list's pages have been read.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from crawler.catalog.batch import Batch
from crawler.catalog.events import Change, Event
from crawler.catalog.links import Subjects, is_current_entry, read_links, subject_key
from crawler.catalog.rows import TableRow


def note_readings(
    batch: Batch, read_whole: set[tuple[int, str]], source_ids: Collection[int]
) -> dict[int, set[str]]:
    """Remember the pages of lists just read whole. Returns each list's pages read before."""
    db = batch.db
    is_list: dict[int, int] = dict(
        db.rows_in("SELECT id, is_list FROM repos WHERE id IN ({})", source_ids)
    )
    known = db.rows_in("SELECT list_id, page FROM list_pages WHERE list_id IN ({})", source_ids)
    first = [page for page in read_whole.difference(known) if is_list.get(page[0])]
    db.execute_values("INSERT INTO list_pages VALUES {}", first)
    # Our verdict on a repository can change, which adds and removes nothing.
    former_lists = {list_id for list_id, _ in known if not is_list.get(list_id)}
    for table in ("list_pages", "dropped_entries"):
        db.execute_in(f"DELETE FROM {table} WHERE list_id IN ({{}})", former_lists)
    read_before = defaultdict(set)
    for list_id, page in known:
        if list_id not in former_lists:
            read_before[list_id].add(page)
    return read_before


def note_added(
    batch: Batch, name: str, entries: list[TableRow], stored: list[TableRow], subjects: Subjects
) -> None:
    """Tell of those `entries` that the list `name` had nowhere among its `stored` links."""
    query = "SELECT link_id FROM dropped_entries WHERE list_id = ?"
    dropped = {link_id for (link_id,) in batch.db.rows(query, entries[0]["source_id"])}
    had = [link for link in stored if is_current_entry(link) or link["id"] in dropped]
    _tell(batch, Change.ADDED, name, entries, unless_in=had, subjects=subjects)


def note_dropped(batch: Batch, list_id: int, entries: Iterable[TableRow]) -> None:
    if batch.pass_id is None:
        return
    # What an unfinished pass left waiting is this pass's to settle, now that it reads the list.
    batch.db.execute(
        "UPDATE dropped_entries SET pass_id = ? WHERE list_id = ? AND pass_id <> ?",
        batch.pass_id,
        list_id,
        batch.pass_id,
    )
    batch.db.execute_values(
        "INSERT INTO dropped_entries VALUES {} ON CONFLICT DO NOTHING",
        ((entry["id"], list_id, batch.pass_id, 0) for entry in entries),
    )


def tell_removals(batch: Batch, list_ids: Iterable[int]) -> None:
    """Tell of these lists' dropped entries, but for any that turned up on another page."""
    if batch.pass_id is None:
        return
    db = batch.db
    query = "DELETE FROM dropped_entries WHERE list_id IN ({}) RETURNING link_id, list_id"
    dropped: dict[int, int] = dict(db.rows_in(query, list_ids))
    query = "SELECT id, repo FROM repos WHERE id IN ({})"
    for list_id, name in db.rows_in(query, set(dropped.values())):
        links = sorted(read_links(db, [list_id])[list_id], key=lambda link: link["position"])
        entries = [link for link in links if link["id"] in dropped]
        kept = filter(is_current_entry, links)
        subjects = Subjects.among(db, links)
        _tell(batch, Change.REMOVED, name, entries, unless_in=kept, subjects=subjects)


def _tell(
    batch: Batch,
    change: Change,
    name: str,
    entries: list[TableRow],
    *,
    unless_in: Iterable[TableRow],
    subjects: Subjects,
) -> None:
    """One event a subject, however many sections carry it. A list is no entry of itself."""
    passed_over = {name.lower(), *map(subjects.of, unless_in)}
    for entry in entries:
        if (subject := subjects.of(entry)) not in passed_over:
            passed_over.add(subject)
            batch.events.append(
                Event(
                    change,
                    subject_key(entry),
                    entry["url"],
                    repo=entry["target"],
                    title=entry["title"],
                    description=entry["description"],
                    list_id=entry["source_id"],
                    list=name,
                    section=entry["section"],
                )
            )
