"""Reads and writes the last visit to each key, and reads the raw pages that visits brought."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import orjson

from crawler.catalog.batch import write_rows
from crawler.catalog.results import FetchResult, Kind, pack_outlinks
from crawler.errors import UnreadablePage
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawStore, StoredPage


@dataclass(slots=True)
class Visit:
    """A row of `visits`. `leads` holds the packed outlinks."""

    key: str
    kind: Kind
    outcome: Outcome
    reason: str | None
    depth: int
    found_on: str | None
    checked_at: float
    is_list: int = 0
    lastmod: str | None = None
    html_sha256: str | None = None
    fetched_at: str | None = None
    url: str | None = None
    headers: str | None = None
    data: str | None = None
    leads: bytes | None = None
    pass_id: int | None = None
    doubted_at: float | None = None
    is_closed: int = 0
    processors: str | None = None
    displaced: str | None = None

    def __post_init__(self) -> None:
        self.kind = Kind(self.kind)
        self.outcome = Outcome(self.outcome)

    def response_headers(self) -> dict[str, str]:
        return dict(orjson.loads(self.headers or "{}"))

    def processor_versions(self) -> dict[str, str]:
        return _unpack_processors(self.processors)


COLUMNS = [field.name for field in fields(Visit)]
SELECT = f"SELECT {', '.join(COLUMNS)} FROM visits"


def read_visits(db: Database, keys: Iterable[str]) -> dict[str, Visit]:
    return {row[0]: Visit(*row) for row in db.rows_in(f"{SELECT} WHERE key IN ({{}})", keys)}


def write_visits(db: Database, stored: dict[str, Visit], visits: Iterable[Visit]) -> None:
    pairs = [(_row(stored[v.key]) if v.key in stored else None, _row(v)) for v in visits]
    write_rows(db, "visits", "key", pairs)


def _row(visit: Visit) -> dict[str, Any]:
    return {name: getattr(visit, name) for name in COLUMNS}


def updated_visit(old: Visit | None, result: FetchResult, now: float, pass_id: int | None) -> Visit:
    """Return a visit as it is after a result. What the result does not speak of stays as it was."""
    if old:
        visit = replace(old)
    else:
        visit = Visit(
            key=result.key,
            kind=result.kind,
            outcome=Outcome.QUEUED,
            reason=None,
            depth=result.depth,
            found_on=result.found_on,
            checked_at=0,
        )
    if result.depth < visit.depth:
        visit.depth = result.depth
        visit.found_on = result.found_on
    if result.outcome in (None, Outcome.OK):
        visit.lastmod = result.lastmod or visit.lastmod
    if result.outcome:
        visit.kind = result.kind
        visit.checked_at = now
        visit.outcome = result.outcome
        visit.reason = result.reason
        visit.pass_id = pass_id or visit.pass_id
    if result.is_doubted:
        visit.doubted_at = now
    if result.displaced is not None:
        visit.displaced = result.displaced or None
    content = result.content
    if content:
        visit.html_sha256 = content.html_sha256
        visit.fetched_at = content.fetched_at
        visit.url = content.url
        visit.headers = orjson.dumps(content.headers).decode()
        visit.data = orjson.dumps(result.data).decode() if result.data else None
        visit.is_closed = int(content.is_closed)
        processors = ",".join(f"{path}@{version}" for path, version in content.processors.items())
        visit.processors = processors if content.record else None
        if content.outlinks is not None:
            visit.leads = pack_outlinks(content.outlinks)
            visit.is_list = int(content.is_list)
    return visit


def _unpack_processors(stored: str | None) -> dict[str, str]:
    entries = (entry.partition("@") for entry in (stored or "").split(",") if entry)
    return {path: version for path, _, version in entries}


def count_outdated_extras(db: Database, versions: dict[str, str]) -> Counter[str]:
    """Count, for each of these processors, the records that another version of it has read."""
    query = """
        SELECT processors, count(*) FROM visits
        WHERE processors <> '' AND outcome <> 'gone' AND html_sha256 IS NOT NULL GROUP BY 1
    """
    counts: Counter[str] = Counter()
    for processors, count in db.rows(query) if versions else ():
        for path, version in _unpack_processors(processors).items():
            if version and versions.get(path, version) != version:
                counts[path] += count
    return counts


class StoredRow(NamedTuple):
    """A row, and the raw page that it names or the reason why that can't be had."""

    row: tuple[Any, ...]
    page: StoredPage | UnreadablePage

    def html(self) -> bytes:
        """Return the HTML. Raises UnreadablePage if the page is missing or damaged."""
        if isinstance(self.page, UnreadablePage):
            raise self.page
        return self.page.html()


def stored_pages(db: Database, raw: RawStore, query: str, *params: Any) -> Iterator[StoredRow]:
    """Yield each row of `query`, whose columns start with `key` and end with `html_sha256`.

    A refresh deletes a raw page as soon as no row names it. So rows are read a few at a time, in
    key order and in no lasting snapshot, and a row whose page has gone is read again.
    """
    after = ""
    chunk = f"SELECT * FROM ({query}) q WHERE key > ? ORDER BY key LIMIT 200"
    while rows := db.rows(chunk, *params, after):
        yield from filter(None, (_with_page(db, raw, query, row, *params) for row in rows))
        after = rows[-1][0]


def stored_page(db: Database, raw: RawStore, query: str, key: str) -> StoredRow | None:
    """Return the row of `query` that has this key, if there is one."""
    return _with_page(db, raw, query, _row_with_key(db, query, key))


def _row_with_key(db: Database, query: str, key: str, *params: Any) -> tuple[Any, ...] | None:
    return db.row(f"SELECT * FROM ({query}) q WHERE key = ?", *params, key)


def _with_page(
    db: Database, raw: RawStore, query: str, row: tuple[Any, ...] | None, *params: Any
) -> StoredRow | None:
    while row:
        try:
            return StoredRow(row, raw.get_as_stored(row[-1]))
        except UnreadablePage as error:
            current = _row_with_key(db, query, row[0], *params)
            if current == row:
                return StoredRow(row, error)
            row = current
    return None
