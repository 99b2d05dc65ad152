"""One worker's calls and answers, as its pool sees them."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from crawler.engine.pool.frames import take_frames
from crawler.engine.pool.process import Process
from crawler.errors import CrawlerError, ProcessingFailed

# Answers are cheaper to take many at a time, so those of a worker with a backlog wait a little.
BACKLOG_CALLS = 12
LONGEST_LULL_SECONDS = 0.03
NOT_STARTED = "A worker process did not start."


class Call(NamedTuple):
    """A pickled call, and the future that waits for its answer."""

    message: bytes
    answer: asyncio.Future[Any]
    has_lost_a_worker: bool = False


class Worker(asyncio.Protocol):
    """Answers calls in order. If it dies or hangs, only the call in hand is at fault."""

    def __init__(self, preload: Sequence[str], timeout: float, changed: Callable[[], None]) -> None:
        """`changed` is called when it has answered, and when it has gone."""
        self._process = Process(preload)
        self._timeout, self._changed = timeout, changed
        self._serving: asyncio.Future[None] | None = None
        self._received = bytearray()
        # Set once it has said that it is ready, or has gone.
        self._started = asyncio.Event()
        self._has_greeted = False
        self.calls: deque[Call] = deque()
        # When it took up the first of `calls`.
        self.busy_since = 0.0
        self.is_gone = False

    async def ready(self) -> None:
        self._serving = self._serving or asyncio.ensure_future(self._serve())
        await self._started.wait()
        if not self._has_greeted:
            raise CrawlerError(NOT_STARTED)

    def send(self, calls: list[Call]) -> None:
        self._serving = self._serving or asyncio.ensure_future(self._serve())
        if not self.calls:
            self.busy_since = time.monotonic()
        self.calls += calls
        if self._has_greeted:
            self._transport.writelines([call.message for call in calls])

    def take_back(self) -> list[Call]:
        """The calls that it went before it got to."""
        calls, self.calls = self.calls, deque()
        return [call for call in calls if not call.answer.done()]

    async def _serve(self) -> None:
        if self.is_gone:
            return
        # A copy, since a transport closes its socket on an error, with answers still unread.
        channel = self._process.socket.dup()
        await asyncio.get_running_loop().create_connection(lambda: self, sock=channel)
        await self._started.wait()
        while not self.is_gone:
            if self.calls and time.monotonic() >= self.busy_since + self._timeout:
                self._give_up(f"timed out after {self._timeout:g} s (PAGE_PROCESSOR_TIMEOUT)")
            await asyncio.sleep(min(self._timeout / 4, 0.5))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        since = self.busy_since
        if self.is_gone or not (answered := self._take_in(data)):
            return
        self._changed()
        if len(self.calls) >= BACKLOG_CALLS:
            backlog_seconds = (self.busy_since - since) / answered * len(self.calls)
            lull = min(backlog_seconds / 2, LONGEST_LULL_SECONDS)
            self._transport.pause_reading()
            asyncio.get_running_loop().call_later(lull, self._listen_again)

    def _take_in(self, data: bytes) -> int:
        """Returns how many calls were answered."""
        self._received += data
        if not (answers := take_frames(self._received)):
            return 0
        self.busy_since = time.monotonic()
        if not self._has_greeted:
            self._has_greeted = True
            self._started.set()
            self._transport.writelines([call.message for call in self.calls])
            return 0
        for result, error in answers:
            _settle(self.calls.popleft(), result, error)
        return len(answers)

    def _listen_again(self) -> None:
        if not self._transport.is_closing():
            self._transport.resume_reading()

    def connection_lost(self, error: Exception | None) -> None:
        if not self.is_gone:
            self._give_up(None)

    def _give_up(self, timeout: str | None) -> None:
        """End it, and fail the call that it was really at."""
        status, unread = self._end()
        if not self._has_greeted:
            reason = NOT_STARTED
        elif self._take_in(unread) and timeout:
            # It had answered, so it was we who were slow.
            reason = None
        else:
            reason = timeout or f"its worker process died (exit status {status})"
            if not timeout and self.calls and not self.calls[0].has_lost_a_worker:
                # Something else may have killed it, such as a lack of memory.
                self.calls[0], reason = self.calls[0]._replace(has_lost_a_worker=True), None
        if self.calls and reason:
            _settle(self.calls[0], None, reason)
        self._changed()

    def close(self) -> None:
        if not self.is_gone:
            self._end()

    def _end(self) -> tuple[int, bytes]:
        self.is_gone = True
        self._started.set()
        return self._process.end()


def _settle(call: Call, result: Any, error: str | None) -> None:
    if call.answer.done():
        return
    if error is None:
        call.answer.set_result(result)
    else:
        call.answer.set_exception(ProcessingFailed(error))
