"""Runs the catalog's queries in worker processes, and caches the results until it changes.

Threads would take turns at the interpreter lock after every row that they read. The crawl's pool
queues calls at each worker, where a quick query could wait behind a slow one. anyio's does not.
"""

import asyncio
import pickle
import signal
import time
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Annotated, Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process
from cachetools import TTLCache
from fastapi import Depends, Request

from crawler.errors import CrawlerError
from crawler.library.catalog import Catalog
from crawler.storage import Storage
from crawler.terminal import notify
from crawler.workers import usable_cores

P = ParamSpec("P")
T = TypeVar("T")
# At least three, so that two slow queries hold up no quick one.
WORKERS = min(max(usable_cores(), 3), 8)
CACHE_BYTES = 8 * 1024 * 1024
# "The last 30 days" moves on even if the catalog does not.
CACHE_SECONDS = 600
SECONDS_BETWEEN_VERSION_CHECKS = 1
# Each gives another value once another connection has committed.
VERSION_QUERIES = {
    "sqlite": "PRAGMA data_version",
    "postgres": "SELECT pg_current_snapshot()::text",
}


class CatalogVersion(NamedTuple):
    """A state of the catalog. Equal versions give equal results."""

    # That of a SQLite file, which differs once the catalog is deleted and made again.
    inode: int | None
    commits: object


class Queries:
    """The site's one way to the catalog."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._workers = CapacityLimiter(WORKERS)
        # Results are kept pickled, so that the cache can be bounded by its size.
        self._results: TTLCache[Hashable, bytes] = TTLCache(
            CACHE_BYTES, CACHE_SECONDS, getsizeof=len
        )
        self._running: dict[Hashable, asyncio.Task[bytes]] = {}
        self._check: asyncio.Task[CatalogVersion] | None = None
        self._next_check = 0.0
        # SQLite's versions compare only within one connection.
        self._inode = _inode(storage)
        self._db = storage.existing_catalog()

    async def run(
        self, method: Callable[Concatenate[Catalog, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call a method of `Catalog`. Clients who ask the same at once share the call."""
        version = await self._version()
        key = (version, method, args, *kwargs.items())
        pickled = self._results.get(key)
        if pickled is None:
            if key not in self._running:
                call = partial(_call, self._storage, version.inode, method, args, kwargs)
                self._running[key] = asyncio.create_task(self._run_in_worker(key, call))
            pickled = await asyncio.shield(self._running[key])
        return cast(T, pickle.loads(pickled))

    def close(self) -> None:
        self._db.close()

    async def _run_in_worker(
        self, key: Hashable, call: Callable[[], tuple[bytes, list[str]]]
    ) -> bytes:
        try:
            pickled, notes = await to_process.run_sync(call, limiter=self._workers)
        except BrokenWorkerProcess as error:
            raise CrawlerError("The process that was answering has ended. Try again.") from error
        finally:
            del self._running[key]
        for note in notes:
            notify(note)
        if len(pickled) <= CACHE_BYTES:
            self._results[key] = pickled
        return pickled

    async def _version(self) -> CatalogVersion:
        # Clients share a check, so a database that hangs is waited for once.
        is_due = time.monotonic() >= self._next_check
        if self._check is None or (is_due and self._check.done()):
            self._next_check = time.monotonic() + SECONDS_BETWEEN_VERSION_CHECKS
            self._check = asyncio.create_task(asyncio.to_thread(self._read_version))
        return await asyncio.shield(self._check)

    def _read_version(self) -> CatalogVersion:
        inode = _inode(self._storage)
        if inode != self._inode:
            former = self._db
            self._db = self._storage.existing_catalog()
            self._inode = inode
            former.close()
        return CatalogVersion(inode, self._db.value(VERSION_QUERIES[self._db.dialect]))


async def _queries_of(request: Request) -> Queries:
    return cast(Queries, request.app.state.queries)


SiteQueries = Annotated[Queries, Depends(_queries_of)]


def _inode(storage: Storage) -> int | None:
    if storage.database_url or not storage.catalog_path.exists():
        return None
    return storage.catalog_path.stat().st_ino


def _call(
    storage: Storage,
    inode: int | None,
    method: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> tuple[bytes, list[str]]:
    """Run a query in a worker. Returns its notes too, since a worker has no standard error."""
    catalog, notes = _open_catalog(storage, inode)
    notes.clear()
    return pickle.dumps(method(catalog, *args, **kwargs)), notes


@lru_cache(maxsize=1)
def _open_catalog(storage: Storage, inode: int | None) -> tuple[Catalog, list[str]]:
    """Open a worker's catalog, once for each `inode`."""
    # Ctrl-C reaches the workers too, but it is for the server to end them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    notes: list[str] = []
    catalog = Catalog(
        storage.data_dir,
        storage.database_url,
        auto_refresh=False,
        notify=notes.append,
        memory_mapped=True,
    )
    return catalog, notes
