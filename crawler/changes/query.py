"""Find changes by time, list and words."""

import builtins
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from crawler.catalog.events import Change
from crawler.catalog.records import from_columns
from crawler.errors import BadUsage
from crawler.search.names import NotInCatalog, key_of
from crawler.search.query import matches, parse
from crawler.storage.database import Database
from crawler.text.times import iso, parse_duration

Since = str | date | timedelta
# What the list did, and what became of the list and of the entries that it had at the time.
# The "+ 0" has SQLite look links up by their target, and not read the whole list for each event.
OF_LIST = """(list_id = ? OR list_id IS NULL AND (key = ? OR EXISTS (
    SELECT 1 FROM links l
    WHERE l.target_key IN (
        SELECT news.key UNION SELECT old_key FROM renames WHERE new_key = news.key
    ) AND l.source_id + 0 = ? AND l.kind = 'entry' AND l.first_seen <= news.at
        AND coalesce(l.removed_at, news.at) >= news.at
)))"""


class ChangeRecord(NamedTuple):
    """One change, with the names and words of that time."""

    at: str
    change: Change
    # The list that added or removed the entry.
    list: str | None
    # Null for a site's page, and for an entry outside GitHub.
    repo: str | None
    url: str
    # An entry's or a page's title. For what was renamed, its old name or URL.
    title: str | None
    description: str | None
    section: builtins.list[str] | None


def read_changes(
    db: Database,
    words: str = "",
    since: Since | None = None,
    on_list: str | None = None,
    limit: int | None = None,
) -> Iterator[ChangeRecord]:
    """Find the changes that have all of `words`, newest first. Bad arguments raise at once."""
    terms = parse(words)
    if words.strip() and not terms:
        raise BadUsage(f"'{words}' has no word to look for.")
    if limit is not None and limit < 1:
        raise BadUsage(f"The limit must be 1 or more, not {limit}.")
    where = "at >= ?"
    params: list[Any] = ["" if since is None else _start(since, db.now())]
    if on_list is not None:
        key = key_of(db, on_list)
        list_id = db.value("SELECT id FROM repos WHERE key = ?", key)
        if list_id is None:
            raise NotInCatalog(f"The list {on_list} is not in the catalog.")
        where += f" AND {OF_LIST}"
        params += [list_id, key, list_id]
    records = _read(db, where, params, limit=None if terms else limit)
    return islice((r for r in records if not terms or matches(terms, _text_of(r))), limit)


def changes_of_pass(db: Database, pass_id: int) -> Iterator[ChangeRecord]:
    return _read(db, "pass_id = ?", [pass_id], limit=None)


def _read(db: Database, where: str, params: list[Any], limit: int | None) -> Iterator[ChangeRecord]:
    query = f"SELECT {', '.join(ChangeRecord._fields)} FROM news WHERE {where} ORDER BY at DESC, id"
    for row in db.stream(query + f" LIMIT {limit}" * bool(limit), *params):
        values = from_columns(ChangeRecord, row)
        values["change"] = Change(values["change"])
        yield ChangeRecord(**values)


def _text_of(record: ChangeRecord) -> str:
    # Every repository's URL has "github" and "com".
    name = record.repo or record.url.partition("://")[2]
    texts = (name, record.title, record.description, *(record.section or ()), record.list)
    return " ".join(filter(None, texts))


def _start(since: Since, now: float) -> str:
    """Return the first moment of the period, as events are dated."""
    if isinstance(since, timedelta):
        return iso(max(now - since.total_seconds(), 0))
    text = str(since).strip()
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return iso(max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0))
    # A bare number could be days, seconds or a year.
    if text[-1:].isalpha():
        with suppress(ValueError):
            return iso(max(now - parse_duration(text), 0))
    raise BadUsage(
        f"Can't tell when '{text}' is. Give a time back such as 12h, 7d or 2w,"
        " or a date such as 2026-01-31."
    )
