"""Finds changes by time, kind, list and words, and groups them for people to read."""

import builtins
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

import orjson

from crawler.catalog.events import Change
from crawler.catalog.renames import all_keys_sql
from crawler.errors import BadUsage
from crawler.search.filters import Filters
from crawler.search.names import find_list
from crawler.search.query import parse
from crawler.search.search import Matcher
from crawler.storage.database import Database, marks
from crawler.text.times import Since, period_start

# What the list did, and what became of the list and of the entries that it had at the time.
# The "+ 0" has SQLite look links up by their target, and not read the whole list for each event.
OF_LIST = f"""(list_id = ? OR list_id IS NULL AND (key = ? OR EXISTS (
    SELECT 1 FROM links l
    WHERE l.target_key IN {all_keys_sql("news.key")} AND l.source_id + 0 = ? AND l.kind = 'entry'
        AND l.first_seen <= news.at AND coalesce(l.removed_at, news.at) >= news.at
)))"""
KINDS = {kind.value: kind for kind in Change}
RANKS = {kind: rank for rank, kind in enumerate(Change)}


class ChangeRecord(NamedTuple):
    """One change, with the names and words of that time."""

    at: str
    change: Change
    # The list that added, removed or relinked the entry.
    list: str | None
    # Null for a site's page, and for an entry outside GitHub.
    repo: str | None
    url: str
    # An entry's or a page's title. For what was renamed, its old name or URL.
    title: str | None
    description: str | None
    section: builtins.list[str] | None
    # The subject of the commit that made the change, once `history` has read it.
    note: str | None = None
    # Where a relinked entry pointed before.
    old_url: str | None = None


class ChangeGroup(NamedTuple):
    """The changes of one list on one day."""

    day: str
    # The list's name, or "Repositories" or "Pages" for what no list did.
    name: str
    # Of the whole group, even where a page holds only a part of it.
    counts: dict[Change, int]
    changes: list[ChangeRecord]


class ChangesPage(NamedTuple):
    """A page of changes in the order that people read them, with the counts of all pages."""

    groups: list[ChangeGroup]
    counts: dict[Change, int]
    has_more: bool


@dataclass(frozen=True)
class Selection:
    """Which changes are wanted. `words` and `filters` mean what they do to a search."""

    words: str = ""
    since: Since | None = None
    # Several, or one text with commas. None is for all.
    kinds: str | Iterable[str] | None = None
    filters: Filters = field(default_factory=Filters)

    @property
    def needs_index(self) -> bool:
        return bool(self.words.strip()) or replace(self.filters, on_list=None) != Filters()


def read_changes(db: Database, selection: Selection) -> Iterator[ChangeRecord]:
    """Find the selected changes, newest first. Bad arguments raise at once."""
    where, params = _condition(db, selection)
    if not selection.needs_index:
        return (record for _, record in _read(db, where, params))
    if selection.words.strip() and not parse(selection.words):
        raise BadUsage(f"'{selection.words}' has no word to look for.")
    # The list is left to OF_LIST, which also knows the entries that it no longer has.
    matcher = Matcher(db, selection.words, replace(selection.filters, on_list=None))
    found = _read(db, where, params)
    return (record for key, record in found if matcher.finds(key, _text_of(record)))


def changes_of_pass(db: Database, pass_id: int) -> Iterator[ChangeRecord]:
    return (record for _, record in _read(db, "pass_id = ?", [pass_id]))


def read_changes_page(
    db: Database, selection: Selection, limit: int, offset: int = 0
) -> ChangesPage:
    """Group a stretch of the selected changes, and count them all."""
    records: Iterable[ChangeRecord] = read_changes(db, selection)
    if selection.needs_index:
        records = list(records)
        counts = count_kinds(records)
    else:
        where, params = _condition(db, selection)
        query = f"SELECT change, count(*) FROM news WHERE {where} GROUP BY change"
        found: dict[str, int] = dict(db.rows(query, *params))
        counts = {kind: found[kind] for kind in Change if kind in found}
    groups = []
    end = offset + limit
    position = 0
    for group in grouped(records):
        if part := group.changes[max(offset - position, 0) : end - position]:
            groups.append(group._replace(changes=part))
        position += len(group.changes)
        if position >= end:
            break
    return ChangesPage(groups, counts, has_more=sum(counts.values()) > end)


def grouped(records: Iterable[ChangeRecord]) -> Iterator[ChangeGroup]:
    """Group newest-first changes by day and list. Within a day, additions lead."""
    for day, of_day in groupby(records, key=lambda record: record.at[:10]):
        by_name = defaultdict(list)
        for record in sorted(of_day, key=lambda r: (RANKS[r.change], _group_of(r).lower())):
            by_name[_group_of(record)].append(record)
        for name, changes in by_name.items():
            yield ChangeGroup(day, name, count_kinds(changes), changes)


def count_kinds(records: Iterable[ChangeRecord]) -> dict[Change, int]:
    """Count the changes of each kind, in the order in which kinds are shown."""
    return dict(Counter(sorted((record.change for record in records), key=RANKS.__getitem__)))


def _group_of(record: ChangeRecord) -> str:
    return record.list or ("Repositories" if record.repo else "Pages")


def _condition(db: Database, selection: Selection) -> tuple[str, list[Any]]:
    """Write the time, the kinds and the list as SQL over `news`."""
    where = "at >= ?"
    params: list[Any] = ["" if selection.since is None else period_start(selection.since, db.now())]
    if selection.kinds is not None:
        kinds = _kinds(selection.kinds)
        where += f" AND change IN ({marks(kinds)})"
        params += kinds
    if (name := selection.filters.on_list) is not None:
        list_id, key = find_list(db, name, "on_list")
        where += f" AND {OF_LIST}"
        params += [list_id, key, list_id]
    return where, params


def _kinds(given: str | Iterable[str]) -> list[str]:
    text = given if isinstance(given, str) else ",".join(given)
    kinds = text.lower().replace(",", " ").split()
    if not kinds or not KINDS.keys() >= set(kinds):
        raise BadUsage(f"A kind of change is one of {', '.join(KINDS)}, not '{text}'.")
    return kinds


def _read(db: Database, where: str, params: list[Any]) -> Iterator[tuple[str, ChangeRecord]]:
    """Yield each change after the current key of what it is about."""
    query = f"SELECT key, {', '.join(ChangeRecord._fields)} FROM news WHERE {where}"
    query += " ORDER BY at DESC, change <> 'added', id"
    for key, at, change, *texts, section, note, old_url in db.stream(query, *params):
        headings = orjson.loads(section) if section else None
        yield key, ChangeRecord._make((at, KINDS[change], *texts, headings, note or None, old_url))


def _text_of(record: ChangeRecord) -> str:
    # Every repository's URL has "github" and "com".
    name = record.repo or record.url.partition("://")[2]
    texts = (name, record.title, record.description, *(record.section or ()), record.list)
    return " ".join(filter(None, texts))
