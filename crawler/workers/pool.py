"""A supervised pool: a call that raises, hangs or kills its worker fails alone."""

import asyncio
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

from crawler.errors import CrawlerError, ProcessingFailed
from crawler.workers.child import LENGTH, frame

T = TypeVar("T")
# Long enough for a processor's module to load a model.
START_SECONDS = 300


class Worker:
    def __init__(self, preload: Sequence[str]) -> None:
        self._socket, theirs = socket.socketpair()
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
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def ready(self) -> None:
        if not self._streams:
            self._streams = await asyncio.open_connection(sock=self._socket, limit=2**20)
            try:
                await asyncio.wait_for(self._receive(), START_SECONDS)
            except (EOFError, OSError) as error:
                raise CrawlerError("A worker process did not start.") from error

    async def call(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        assert self._streams
        self._streams[1].write(frame((function, args)))
        return await self._receive()

    async def _receive(self) -> Any:
        assert self._streams
        reader = self._streams[0]
        (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
        return pickle.loads(await reader.readexactly(length))

    def is_dead(self) -> bool:
        return bool(self._streams and self._streams[0].at_eof())

    def kill(self) -> int:
        """End the worker, and anything that it started. Returns its exit status."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        if self._streams:
            with suppress(RuntimeError):  # The event loop may be closed already.
                self._streams[1].close()
        else:
            self._socket.close()
        return self._process.wait()


class Pool:
    def __init__(self, size: int, timeout: float, preload: Sequence[str]) -> None:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        self.size = size or cores or 1
        self._timeout, self._preload = timeout, preload
        self._workers = {Worker(preload) for _ in range(self.size)}
        self._idle: asyncio.Queue[Worker] = asyncio.Queue()
        for worker in self._workers:
            self._idle.put_nowait(worker)

    async def ready(self) -> None:
        for worker in self._workers:
            await worker.ready()

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        worker = await self._idle.get()
        try:
            # One that died while idle must not cost the next page.
            if worker.is_dead():
                worker = self._replace(worker)
            await worker.ready()
            async with asyncio.timeout(self._timeout):
                result, error = await worker.call(function, args)
        except TimeoutError:
            worker = self._replace(worker)
            raise ProcessingFailed(
                f"processing timed out after {self._timeout:g} s (PAGE_PROCESSOR_TIMEOUT)"
            ) from None
        except (EOFError, OSError):
            status, worker = worker.kill(), self._replace(worker)
            raise ProcessingFailed(f"its worker process died (exit status {status})") from None
        except BaseException:
            # Cancelled in mid-call: the answer would go to the next caller.
            worker = self._replace(worker)
            raise
        finally:
            self._idle.put_nowait(worker)
        if error is not None:
            raise ProcessingFailed(error)
        return cast(T, result)

    def _replace(self, worker: Worker) -> Worker:
        worker.kill()
        self._workers.discard(worker)
        self._workers.add(successor := Worker(self._preload))
        return successor

    def close(self) -> None:
        while self._workers:
            self._workers.pop().kill()
