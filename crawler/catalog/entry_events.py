"""Turn the differences between two readings of a list into `added` and `removed` events.

An entry that leaves one page may be on another that the pass has yet to read. Events are never
taken back, so it waits in `dropped_entries` until all the list's pages have been read.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

from crawler.catalog.events import Change, Event
from crawler.storage.database import Database
from crawler.urls.link_key import link_key

if TYPE_CHECKING:
    from crawler.catalog.batch import Batch

LinkRow = dict[str, Any]
LINK_COLUMNS = (
    "id",
    "source_id",
    "page",
    "digest",
    "position",
    "target_key",
    "target",
    "url",
    "kind",
    "title",
    "description",
    "section",
    "repeats",
    "first_seen",
    "removed_at",
)
# A list that changed has its URLs compared for first_seen, for additions and for removals.
_link_key = lru_cache(maxsize=20_000)(link_key)


def read_links(db: Database, source_ids: Iterable[int]) -> dict[int, list[LinkRow]]:
    """Read every link that these repositories have or had, on any of their pages."""
    links = defaultdict(list)
    query = f"SELECT {', '.join(LINK_COLUMNS)} FROM links WHERE source_id IN ({{}})"
    for row in db.rows_in(query, source_ids):
        links[row[1]].append(dict(zip(LINK_COLUMNS, row, strict=True)))
    return links


def is_current_entry(link: LinkRow) -> bool:
    return link["kind"] == "entry" and not link["removed_at"]


def subject_key(link: LinkRow) -> str:
    """Return the key of the repository that a link points into, or else of its URL."""
    return str(link["target_key"] or _link_key(link["url"]) or link["url"])


class Subjects:
    """Gives each link's key, with a renamed repository under its new one."""

    def __init__(self, new_keys: dict[str, str]) -> None:
        self._new_keys = new_keys

    @classmethod
    def among(cls, db: Database, links: Iterable[LinkRow]) -> Self:
        keys = {link["target_key"] for link in links} - {None}
        query = "SELECT old_key, new_key FROM renames WHERE old_key IN ({})"
        return cls(dict(db.rows_in(query, keys)))

    def of(self, link: LinkRow) -> str:
        key = subject_key(link)
        return self._new_keys.get(key, key)


def note_readings(
    batch: "Batch", read_whole: set[tuple[int, str]], source_ids: Collection[int]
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
    batch: "Batch", name: str, entries: list[LinkRow], stored: list[LinkRow], subjects: Subjects
) -> None:
    """Tell of those `entries` that the list `name` had nowhere among its `stored` links."""
    query = "SELECT link_id FROM dropped_entries WHERE list_id = ?"
    dropped = {link_id for (link_id,) in batch.db.rows(query, entries[0]["source_id"])}
    had = [link for link in stored if is_current_entry(link) or link["id"] in dropped]
    _tell(batch, Change.ADDED, name, entries, unless_in=had, subjects=subjects)


def note_dropped(batch: "Batch", list_id: int, entries: Iterable[LinkRow]) -> None:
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


def tell_removals(batch: "Batch", list_ids: Iterable[int]) -> None:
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
    batch: "Batch",
    change: Change,
    name: str,
    entries: list[LinkRow],
    *,
    unless_in: Iterable[LinkRow],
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
