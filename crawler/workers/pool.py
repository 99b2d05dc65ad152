"""A supervised pool: a call that raises, hangs or kills its worker fails alone."""

import asyncio
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

from crawler.workers.child import frame
from crawler.workers.worker import NotStarted, Worker

T = TypeVar("T")

# A worker gets its next calls early, so that it never waits for the busy main process.
CALLS_A_WORKER = 8
# But not behind a call that has taken this long, and may take far longer.
SLOW_CALL_SECONDS = 0.1


class Pool:
    def __init__(self, size: int, timeout: float, preload: Sequence[str]) -> None:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        self.size = size or cores or 1
        self._timeout, self._preload = timeout, preload
        self._workers = [Worker(preload, timeout) for _ in range(self.size)]
        self._turn = asyncio.Lock()
        self._answered = asyncio.Event()

    async def ready(self) -> None:
        for worker in self._workers:
            await worker.ready()

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        message = frame((function, args))
        while True:
            with suppress(NotStarted):
                async with self._turn:
                    answer = (await self._free_worker()).call(message)
                try:
                    return cast(T, await answer)
                finally:
                    self._answered.set()

    async def _free_worker(self) -> Worker:
        while True:
            self._workers = [
                Worker(self._preload, self._timeout) if worker.is_gone else worker
                for worker in self._workers
            ]
            recently = time.monotonic() - SLOW_CALL_SECONDS
            if free := [
                worker
                for worker in self._workers
                if not worker.calls
                or (len(worker.calls) < CALLS_A_WORKER and worker.busy_since > recently)
            ]:
                worker = min(free, key=lambda worker: len(worker.calls))
                await worker.ready()
                return worker
            self._answered.clear()
            await self._answered.wait()

    def close(self) -> None:
        for worker in self._workers:
            worker.kill()
