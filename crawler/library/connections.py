"""Connections to the catalog, kept between questions. Each serves one thread at a time."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from crawler.storage import Storage
from crawler.storage.database import Database

# SQLite maps no more than its build allows, which is 2 GB as a rule.
MAPPED_BYTES = 2**40


class Connections:
    """Opens as many as are in use at once."""

    def __init__(self, storage: Storage, *, memory_mapped: bool) -> None:
        self._storage, self._memory_mapped = storage, memory_mapped
        self._idle: list[Database] = []
        weakref.finalize(self, _close_all, self._idle)

    @contextmanager
    def one(self) -> Iterator[Database]:
        try:
            db = self._idle.pop()
        except IndexError:
            db = self._storage.existing_catalog()
            if self._memory_mapped and db.dialect == "sqlite":
                db.rows(f"PRAGMA mmap_size = {MAPPED_BYTES}")
        try:
            yield db
        finally:
            self._idle.append(db)

    def close(self) -> None:
        _close_all(self._idle)


def _close_all(idle: list[Database]) -> None:
    while idle:
        idle.pop().close()
