"""The last answer for each key."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import orjson

from crawler.catalog.results import FetchResult, Kind, pack_outlinks
from crawler.catalog.rows import write_rows
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome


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
        self.kind, self.outcome = Kind(self.kind), Outcome(self.outcome)

    def response_headers(self) -> dict[str, str]:
        return dict(orjson.loads(self.headers or "{}"))

    def processor_names(self) -> list[str]:
        return self.processors.split(",") if self.processors else []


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
    """A visit after a result. What the result does not speak of stays as it was."""
    if old:
        visit = replace(old)
    else:
        visit = Visit(
            result.key, result.kind, Outcome.QUEUED, None, result.depth, result.found_on, 0
        )
    if result.depth < visit.depth:
        visit.depth, visit.found_on = result.depth, result.found_on
    if result.outcome in (None, Outcome.OK):
        visit.lastmod = result.lastmod or visit.lastmod
    if result.outcome:
        visit.kind, visit.checked_at = result.kind, now
        visit.outcome, visit.reason = result.outcome, result.reason
        visit.pass_id = pass_id or visit.pass_id
    if result.is_doubted:
        visit.doubted_at = now
    if result.displaced is not None:
        visit.displaced = result.displaced or None
    if content := result.content:
        visit.html_sha256, visit.fetched_at = content.html_sha256, content.fetched_at
        visit.url, visit.headers = content.url, orjson.dumps(content.headers).decode()
        visit.data = orjson.dumps(result.data).decode() if result.data else None
        visit.is_closed = int(content.is_closed)
        visit.processors = ",".join(content.processors) if content.record else None
        if content.outlinks is not None:
            visit.leads, visit.is_list = pack_outlinks(content.outlinks), int(content.is_list)
    return visit
