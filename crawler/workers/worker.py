"""One worker process, as its pool sees it."""

import asyncio
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from crawler.errors import CrawlerError, ProcessingFailed
from crawler.workers.child import LENGTH

BUFFER_BYTES = 1024 * 1024
NOT_STARTED = "A worker process did not start."


class Call(NamedTuple):
    message: bytes
    answer: asyncio.Future[Any]


class Worker:
    """Answers calls in order. If it dies or hangs, only the call in hand has failed."""

    def __init__(self, preload: Sequence[str], timeout: float, changed: Callable[[], None]) -> None:
        """`changed` is called when it has answered, and when it has gone."""
        self._socket, theirs = socket.socketpair()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER_BYTES)
        # Our own import path is handed on, since under scrapyd the code is in an egg.
        program = (
            f"import sys; sys.path[:] = {sys.path!r}; from crawler.workers.child import main;"
            f"main({theirs.fileno()}, {os.getpid()}, {list(preload)!r})"
        )
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", program],
                stdin=subprocess.DEVNULL,
                stdout=2,  # A processor's print() must not end up in `-o -`.
                pass_fds=[theirs.fileno()],
                # Not a session of its own, in which Linux would ignore its niceness.
                process_group=0,
            )
        self._timeout, self._changed = timeout, changed
        self._serving: asyncio.Future[None] | None = None
        self._writer: asyncio.StreamWriter | None = None
        self._started = asyncio.Event()
        self.calls: deque[Call] = deque()
        # When it took up the first of `calls`.
        self.busy_since = 0.0
        self.is_gone = False

    async def ready(self) -> None:
        self._serving = self._serving or asyncio.ensure_future(self._serve())
        await self._started.wait()
        if not self._writer:
            raise CrawlerError(NOT_STARTED)

    def send(self, calls: list[Call]) -> None:
        self._serving = self._serving or asyncio.ensure_future(self._serve())
        if not self.calls:
            self.busy_since = time.monotonic()
        self.calls += calls
        if self._writer:
            self._writer.writelines(call.message for call in calls)

    def take_back(self) -> list[Call]:
        """The calls that it went before it got to."""
        calls, self.calls = self.calls, deque()
        return [call for call in calls if not call.answer.done()]

    async def _serve(self) -> None:
        reader, writer = await asyncio.open_connection(sock=self._socket, limit=BUFFER_BYTES)
        watchdog = asyncio.ensure_future(self._watch())
        try:
            await _receive(reader)
            self._writer, self.busy_since = writer, time.monotonic()
            self._started.set()
            writer.writelines(call.message for call in self.calls)
            while True:
                result, error = await _receive(reader)
                if self.is_gone:
                    return
                self.busy_since = time.monotonic()
                _settle(self.calls.popleft(), result, error)
                self._changed()
        except (EOFError, OSError):
            self._give_up(f"its worker process died (exit status {self.kill()})")
        finally:
            watchdog.cancel()
            writer.close()
            self._started.set()

    async def _watch(self) -> None:
        await self._started.wait()
        while not self.calls or time.monotonic() < self.busy_since + self._timeout:
            await asyncio.sleep(min(self._timeout / 4, 0.5))
        self.kill()
        self._give_up(f"timed out after {self._timeout:g} s (PAGE_PROCESSOR_TIMEOUT)")

    def _give_up(self, reason: str) -> None:
        if self.calls:
            _settle(self.calls[0], None, reason if self._writer else NOT_STARTED)
        self._changed()

    def kill(self) -> int:
        """End the process, and any that it started. Returns its exit status."""
        if not self.is_gone:
            self.is_gone = True
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        if not self._serving:
            self._socket.close()
        return self._process.wait()


async def _receive(reader: asyncio.StreamReader) -> Any:
    (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
    return pickle.loads(await reader.readexactly(length))


def _settle(call: Call, result: Any, error: str | None) -> None:
    if call.answer.done():
        return
    if error is None:
        call.answer.set_result(result)
    else:
        call.answer.set_exception(ProcessingFailed(error))
