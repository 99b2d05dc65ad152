"""Read rows by key, and write back only what differs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from crawler.storage.database import Database

TableRow = dict[str, Any]


def read_rows(
    db: Database, table: str, columns: Sequence[str], keys: Iterable[Any]
) -> dict[Any, TableRow]:
    """The rows whose first column is among `keys`, by that column."""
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
        changed = new if old is None else (name for name in new if old[name] != new[name])
        if columns := tuple(changed):
            by_columns[columns].append(new)
    for columns, rows in by_columns.items():
        updates = ", ".join(f"{name} = excluded.{name}" for name in columns)
        db.execute_values(
            f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES {{}}"
            f" ON CONFLICT ({unique}) DO UPDATE SET {updates}",
            (tuple(row.values()) for row in rows),
        )
    return [row for rows in by_columns.values() for row in rows]
