"""Collects one transaction's side effects, and writes only the rows that differ."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from crawler.catalog.events import Event, write_events
from crawler.catalog.renames import current_keys
from crawler.storage.database import Database
from crawler.text.times import iso

TableRow = dict[str, Any]


@dataclass
class Batch:
    """One transaction's writes. `finish` stores what the writers noted on the way."""

    db: Database
    # None outside a crawl, where a difference is a correction and not news.
    pass_id: int | None
    now: float
    # Keys that the search index must read again.
    stale: set[str] = field(default_factory=set)
    replaced_raw_pages: set[str] = field(default_factory=set)
    events: list[Event] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)

    @property
    def stamp(self) -> str:
        return iso(self.now)

    def replace_raw_page(self, old: str | None, new: str | None) -> None:
        if old and old != new:
            self.replaced_raw_pages.add(old)

    def forget_text(self, key: str) -> None:
        self.db.execute("DELETE FROM texts WHERE key = ?", key)
        self.texts.pop(key, None)
        self.stale.add(key)

    def finish(self) -> None:
        """Store the texts, stale keys and events. The batch can be used again afterwards."""
        stored = read_rows(self.db, "texts", ("key", "text"), self.texts)
        texts = [{"key": key, "text": text} for key, text in self.texts.items()]
        written = write_rows(self.db, "texts", "key", [(stored.get(t["key"]), t) for t in texts])
        # A link to an old name counts for the new.
        stale = self.stale.union(current_keys(self.db, self.stale).values())
        stale.update(row["key"] for row in written)
        self.db.upsert("stale", "key", [{"key": key, "noted_at": self.now} for key in stale])
        if self.pass_id is not None:
            write_events(self.db, self.events, self.pass_id, self.stamp)
        self.stale = set()
        self.events = []
        self.texts = {}


def read_rows(
    db: Database, table: str, columns: Sequence[str], keys: Iterable[Any]
) -> dict[Any, TableRow]:
    """Return the rows whose first column is among `keys`, by that column."""
    query = f"SELECT {', '.join(columns)} FROM {table} WHERE {columns[0]} IN ({{}})"
    return {row[0]: dict(zip(columns, row, strict=True)) for row in db.rows_in(query, keys)}


def write_rows(
    db: Database, table: str, unique: str, pairs: Iterable[tuple[TableRow | None, TableRow]]
) -> list[TableRow]:
    """Write the second of each pair, where it differs from the stored first. Returns those.

    Only the columns that differ are set, since setting one rewrites its indexes too.
    """
    by_columns: dict[tuple[str, ...], list[TableRow]] = defaultdict(list)
    for old, new in pairs:
        columns = tuple(name for name in new if old is None or old[name] != new[name])
        if columns:
            by_columns[columns].append(new)
    for columns, rows in by_columns.items():
        db.upsert(table, unique, rows, only=columns)
    return [row for rows in by_columns.values() for row in rows]
