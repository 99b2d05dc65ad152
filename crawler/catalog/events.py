"""Stores what changed in the catalog, and when. `crawler.changes` reads it back."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from crawler.storage.database import Database
from crawler.urls import LONGEST_KEY
from crawler.urls.github import GITHUB

# The pass of an event that `history` read and no crawl has seen.
NO_PASS = 0
# A pass also counts the renames that it was the first to meet, though they are not news.
COUNTED = """
    SELECT change, count(*) FROM news WHERE pass_id = ? AND change <> 'renamed' GROUP BY change
    UNION ALL
    SELECT 'renamed', count(*) FROM events
    WHERE pass_id = ? AND change = 'renamed' AND repo IS NOT NULL
"""


class Change(StrEnum):
    """What happened to a list's entry, a repository or a site's page."""

    # In the order in which people are shown them.
    ADDED = "added"
    CHANGED = "changed"
    RENAMED = "renamed"
    RELINKED = "relinked"
    ARCHIVED = "archived"
    GONE = "gone"
    REMOVED = "removed"


class Event(NamedTuple):
    """A row of `events`, before it has an id, a time and a pass."""

    change: Change
    key: str
    url: str
    repo: str | None = None
    title: str | None = None
    description: str | None = None
    list_id: int | None = None
    list: str | None = None
    # As JSON.
    section: str | None = None
    is_news: int = 1
    # Where a relinked entry pointed before.
    old_url: str | None = None
    # The commit's subject, once `history` has read it.
    note: str | None = None


class StoredEvent(NamedTuple):
    """An event with its place in the table."""

    id: int
    pass_id: int
    event: Event


def repo_event(change: Change, repo: str, description: str | None) -> Event:
    return Event(change, repo.lower(), f"{GITHUB}/{repo}", repo=repo, description=description)


def write_events(db: Database, events: Iterable[Event], pass_id: int, at: str) -> None:
    write_dated_events(db, ((at, event) for event in events), pass_id)


def write_dated_events(db: Database, events: Iterable[tuple[str, Event]], pass_id: int) -> None:
    db.execute_values(
        f"INSERT INTO events (at, pass_id, {', '.join(Event._fields)}) VALUES {{}}",
        ((at, pass_id, *event._replace(key=event.key[:LONGEST_KEY])) for at, event in events),
    )


def read_events(db: Database, list_id: int) -> list[StoredEvent]:
    """Return what a list has added, removed and relinked, oldest first."""
    columns = ", ".join(Event._fields)
    query = f"SELECT id, pass_id, {columns} FROM events WHERE list_id = ? ORDER BY at, id"
    return [StoredEvent(row[0], row[1], Event(*row[2:])) for row in db.rows(query, list_id)]


def count_changes(db: Database, pass_id: int) -> Counter[str]:
    """Count a pass's changes, under the names that `status --json` gives them."""
    counts = db.rows(COUNTED, pass_id, pass_id)
    return Counter({"lost" if change == Change.GONE else change: n for change, n in counts if n})
