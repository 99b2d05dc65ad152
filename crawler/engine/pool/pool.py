"""A supervised pool: a call that raises, hangs or kills two workers fails alone."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from crawler.engine.pool.frames import frame
from crawler.engine.pool.process import usable_cores
from crawler.engine.pool.worker import Call, Worker

T = TypeVar("T")

# A worker gets its next calls early, so that it never waits for the busy main process.
CALLS_A_WORKER = 32
# But not behind a call that has taken this long, and may take far longer.
SLOW_CALL_SECONDS = 0.1
# Callers should have about this much work waiting, and at least this many calls.
BACKLOG_SECONDS = 0.4
FEWEST_CALLS_A_WORKER = 8


class Pool:
    """`size` workers, or one a core for 0. Each imports `preload` as it starts."""

    def __init__(self, size: int, timeout: float, preload: Sequence[str]) -> None:
        self.size = size or usable_cores()
        self._timeout, self._preload = timeout, preload
        self._workers = [self._new_worker() for _ in range(self.size)]
        self._waiting: deque[Call] = deque()
        self._answered_at: deque[float] = deque(maxlen=CALLS_A_WORKER * self.size)
        self._deal_is_due = self._is_closed = False

    def _new_worker(self) -> Worker:
        return Worker(self._preload, self._timeout, self._deal_soon)

    async def ready(self) -> None:
        for worker in self._workers:
            await worker.ready()

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        call = Call(frame((function, args)), asyncio.get_running_loop().create_future())
        self._waiting.append(call)
        self._deal_soon()
        try:
            return cast(T, await call.answer)
        finally:
            self._answered_at.append(time.monotonic())

    def appetite(self) -> int:
        """How many calls to have waiting: few where they are slow, since a crash loses them."""
        while self._answered_at and self._answered_at[0] < time.monotonic() - BACKLOG_SECONDS:
            self._answered_at.popleft()
        return max(len(self._answered_at), FEWEST_CALLS_A_WORKER * self.size)

    def _deal_soon(self) -> None:
        """Once a turn of the loop, so that a worker is woken once for many calls."""
        if not self._deal_is_due:
            self._deal_is_due = True
            asyncio.get_running_loop().call_soon(self._deal)

    def _deal(self) -> None:
        self._deal_is_due = False
        if self._is_closed:
            return
        for index, worker in enumerate(self._workers):
            if worker.is_gone:
                self._waiting.extendleft(reversed(worker.take_back()))
                if self._waiting:
                    self._workers[index] = self._new_worker()
        recently = time.monotonic() - SLOW_CALL_SECONDS
        hands: dict[Worker, list[Call]] = {
            worker: []
            for worker in self._workers
            if not worker.is_gone and (not worker.calls or worker.busy_since > recently)
        }
        while self._waiting and hands:
            worker = min(hands, key=lambda each: len(each.calls) + len(hands[each]))
            if len(worker.calls) + len(hands[worker]) >= CALLS_A_WORKER:
                break
            if not (call := self._waiting.popleft()).answer.cancelled():
                hands[worker].append(call)
        for worker, calls in hands.items():
            if calls:
                worker.send(calls)

    def close(self) -> None:
        self._is_closed = True
        for worker in self._workers:
            worker.close()
