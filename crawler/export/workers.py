"""Work through many raw pages on all cores, in order and in flat memory."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import islice
from typing import TypeVar

from crawler.engine.pool.process import usable_cores
from crawler.errors import CrawlerError
from crawler.storage.database import chunked

T = TypeVar("T")
R = TypeVar("R")
# A small export is done before workers could have started.
FIRST_WITHOUT_WORKERS = 100
BATCH = 16
BATCHES_A_WORKER = 4


def map_on_all_cores(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    items = iter(items)
    cores = usable_cores()
    yield from map(function, islice(items, FIRST_WITHOUT_WORKERS if cores > 1 else None))
    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), _start_worker)
    pending: deque[Future[list[R]]] = deque()
    try:
        for batch in chunked(items, BATCH):
            pending.append(pool.submit(_map, function, batch))
            if len(pending) > cores * BATCHES_A_WORKER:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    except BrokenExecutor as error:
        raise CrawlerError("A worker process died, so the export is not complete.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _map(function: Callable[[T], R], batch: list[T]) -> list[R]:
    return list(map(function, batch))


def _start_worker() -> None:
    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=die_with_parent, daemon=True).start()
