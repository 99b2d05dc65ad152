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
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from crawler.errors import CrawlerError, ProcessingFailed
from crawler.workers.child import LENGTH

BUFFER_BYTES = 1024 * 1024


class NotStarted(Exception):
    """The worker went before it got to this call, so another may have it."""


class Worker:
    """Answers calls in order. If it dies or hangs, only the call in hand has failed."""

    def __init__(self, preload: Sequence[str], timeout: float) -> None:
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
                start_new_session=True,
            )
        self._timeout = timeout
        self._serving: asyncio.Future[None] | None = None
        self._writer: asyncio.StreamWriter | None = None
        self._started = asyncio.Event()
        self.calls: deque[asyncio.Future[Any]] = deque()
        # When it took up the first of `calls`.
        self.busy_since = 0.0
        self.is_gone = False

    async def ready(self) -> None:
        self._serving = self._serving or asyncio.ensure_future(self._serve())
        await self._started.wait()
        if not self._writer:
            raise CrawlerError("A worker process did not start.")

    def call(self, message: bytes) -> asyncio.Future[Any]:
        assert self._writer
        if self.is_gone:
            raise NotStarted
        if not self.calls:
            self.busy_since = time.monotonic()
        self.calls.append(asyncio.get_running_loop().create_future())
        self._writer.write(message)
        return self.calls[-1]

    async def _serve(self) -> None:
        reader, writer = await asyncio.open_connection(sock=self._socket, limit=BUFFER_BYTES)
        watchdog = asyncio.ensure_future(self._watch())
        try:
            await _receive(reader)
            self._writer = writer
            self._started.set()
            while True:
                result, error = await _receive(reader)
                self.busy_since = time.monotonic()
                call = self.calls.popleft()
                if call.done():
                    continue
                if error is None:
                    call.set_result(result)
                else:
                    call.set_exception(ProcessingFailed(error))
        except (EOFError, OSError):
            self._give_up(f"its worker process died (exit status {self.kill()})")
        finally:
            watchdog.cancel()
            writer.close()
            self._started.set()

    async def _watch(self) -> None:
        while not self.calls or time.monotonic() < self.busy_since + self._timeout:
            await asyncio.sleep(min(self._timeout / 4, 0.5))
        self._give_up(f"timed out after {self._timeout:g} s (PAGE_PROCESSOR_TIMEOUT)")
        self.kill()

    def _give_up(self, reason: str) -> None:
        for index, call in enumerate(self.calls):
            if not call.done():
                call.set_exception(NotStarted() if index else ProcessingFailed(reason))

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
