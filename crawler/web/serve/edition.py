"""Tells when the catalog has changed."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from crawler.storage import Storage
from crawler.storage.database import Database

# Each differs once another connection has committed.
VERSIONS = {"sqlite": "PRAGMA data_version", "postgres": "SELECT pg_current_snapshot()::text"}
# "The last 30 days" moves on by itself, so no edition lasts longer than this.
LONGEST_SECONDS = 600
# A page asks several questions, and each look costs a turn in another thread.
SECONDS_BETWEEN_LOOKS = 0.25


class Edition(NamedTuple):
    """Equal editions give equal answers."""

    # The inode of a SQLite catalog, which tells when it was deleted and made again.
    file: int | None
    version: object
    period: int


class EditionWatch:
    """Keeps a connection of its own, since SQLite's versions compare only within one."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._file = self._inode()
        self._db: Database = storage.existing_catalog()
        self._reading: asyncio.Task[Edition] | None = None
        self._next_look = 0.0

    async def edition(self) -> Edition:
        # Those who ask at once share one reading, so a database that hangs is waited for once.
        now = time.monotonic()
        if self._reading is None or (self._reading.done() and now >= self._next_look):
            self._next_look = now + SECONDS_BETWEEN_LOOKS
            self._reading = asyncio.create_task(asyncio.to_thread(self._read))
        return await asyncio.shield(self._reading)

    def close(self) -> None:
        self._db.close()

    def _read(self) -> Edition:
        if (file := self._inode()) != self._file:
            former, self._db, self._file = self._db, self._storage.existing_catalog(), file
            former.close()
        return Edition(
            file, self._db.value(VERSIONS[self._db.dialect]), int(time.time() // LONGEST_SECONDS)
        )

    def _inode(self) -> int | None:
        with suppress(OSError):
            return None if self._storage.database_url else self._storage.catalog_path.stat().st_ino
        return None
