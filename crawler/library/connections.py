"""Connections to the catalog, kept between questions. Each serves one thread at a time."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from crawler.storage import Storage
from crawler.storage.database import Database


class Connections:
    """Opens as many as are in use at once."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._idle: list[Database] = []
        weakref.finalize(self, _close_all, self._idle)

    @contextmanager
    def one(self) -> Iterator[Database]:
        try:
            db = self._idle.pop()
        except IndexError:
            db = self._storage.existing_catalog()
        try:
            yield db
        finally:
            self._idle.append(db)

    def close(self) -> None:
        _close_all(self._idle)


def _close_all(idle: list[Database]) -> None:
    while idle:
        idle.pop().close()
