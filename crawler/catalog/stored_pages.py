"""Read raw pages while a refresh may be replacing them.

A refresh deletes a raw page as soon as no row names it. So rows are read a few at a time, in no
lasting snapshot, and a row whose page has gone is read again to see what it names now.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from crawler.errors import UnreadablePage
from crawler.storage.database import Database
from crawler.storage.raw import RawStore
from crawler.storage.raw.base import StoredPage

CHUNK = 200


class StoredRow(NamedTuple):
    """A row, and the raw page that it names or the reason why that can't be had."""

    row: tuple[Any, ...]
    page: StoredPage | UnreadablePage

    def html(self) -> bytes:
        """Raises UnreadablePage if the page is missing or damaged."""
        if isinstance(self.page, UnreadablePage):
            raise self.page
        return self.page.html()


def stored_pages(db: Database, raw: RawStore, query: str) -> Iterator[StoredRow]:
    """Each row of `query` in key order. Its columns start with `key` and end with `html_sha256`."""
    after = ""
    chunk = f"SELECT * FROM ({query}) q WHERE key > ? ORDER BY key LIMIT {CHUNK}"
    while rows := db.rows(chunk, after):
        yield from filter(None, (_with_page(db, raw, query, row) for row in rows))
        after = rows[-1][0]


def stored_page(db: Database, raw: RawStore, query: str, key: str) -> StoredRow | None:
    """The row of `query` that has this key, if there is one."""
    return _with_page(db, raw, query, _row(db, query, key))


def _row(db: Database, query: str, key: str) -> tuple[Any, ...] | None:
    return db.row(f"SELECT * FROM ({query}) q WHERE key = ?", key)


def _with_page(
    db: Database, raw: RawStore, query: str, row: tuple[Any, ...] | None
) -> StoredRow | None:
    while row:
        try:
            return StoredRow(row, raw.get_as_stored(row[-1]))
        except UnreadablePage as error:
            if (current := _row(db, query, row[0])) == row:
                return StoredRow(row, error)
            row = current
    return None
