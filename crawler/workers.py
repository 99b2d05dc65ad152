"""The pool of worker processes that parses a crawl's pages, reparses them and exports them.

A call that raises, hangs or kills its worker fails alone. Pebble does that too, but takes half
as much CPU time again for each call, and leaves a hung call's own child processes running.
"""

import asyncio
import ctypes
import gc
import math
import os
import pickle
import pkgutil
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any, TypeVar, cast

from crawler.errors import CrawlerError, ProcessingFailed

T = TypeVar("T")
R = TypeVar("R")

# Callers should keep as many calls waiting as take this long, within these bounds for a worker.
BACKLOG_SECONDS = 0.4
MIN_BACKLOG = 8
MAX_BACKLOG = 32
# New calls avoid a worker whose current call has taken this long, as it may take far longer.
SLOW_CALL_SECONDS = 0.1
# This many items are done before workers could have started.
ITEMS_WITHOUT_WORKERS = 100

_NOT_STARTED = "A worker process did not start."
_BUFFER_BYTES = 2 * 1024 * 1024
_LARGE_BLOCK_BYTES = 16 * 1024 * 1024
_LENGTH = struct.Struct("!Q")
_PR_SET_PDEATHSIG = 1


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _keep_freed_memory() -> None:
    """Have the C library reuse the memory of pages, which halves the time to inflate one.

    glibc gives free memory back to the kernel once it has twice the largest block that was ever
    freed (see M_MMAP_THRESHOLD in mallopt(3)), and each new page must then be faulted in.
    """
    bytes(_LARGE_BLOCK_BYTES)


@dataclass(slots=True)
class _Call:
    pickled: list[bytes]
    result: asyncio.Future[Any]
    has_killed_a_worker: bool = False


class Pool:
    """Runs functions in `size` processes, or one a core for 0. Each imports `preload` first."""

    def __init__(self, size: int, timeout: float, preload: Sequence[str]) -> None:
        _keep_freed_memory()
        self.size = size or usable_cores()
        self._timeout = timeout
        self._preload = preload
        self._workers = [self._new_worker() for _ in range(self.size)]
        self._finish_times: deque[float] = deque(maxlen=MAX_BACKLOG * self.size)
        self._is_closed = False

    async def ready(self) -> None:
        """Wait until the workers have started. Raises CrawlerError if one could not."""
        for worker in self._workers:
            await worker.ready()

    async def run(self, function: Callable[..., R], *args: Any) -> R:
        """Return `function(*args)` from a worker, or raise ProcessingFailed."""
        result = asyncio.get_running_loop().create_future()
        call = _Call(_pickled_in_parts((function, args)), result)
        self._send(call)
        try:
            return cast(R, await result)
        finally:
            self._finish_times.append(time.monotonic())

    def wanted_backlog(self) -> int:
        """Return how many calls to keep waiting: few if they are slow, since a crash loses them."""
        oldest = time.monotonic() - BACKLOG_SECONDS
        while self._finish_times and self._finish_times[0] < oldest:
            self._finish_times.popleft()
        return max(len(self._finish_times), MIN_BACKLOG * self.size)

    def close(self) -> None:
        self._is_closed = True
        for worker in self._workers:
            worker.kill()

    def _new_worker(self) -> "_Worker":
        return _Worker(self._preload, self._timeout, resend=self._send)

    def _send(self, call: _Call) -> None:
        if self._is_closed:
            return
        for index, worker in enumerate(self._workers):
            if worker.is_dead:
                self._workers[index] = self._new_worker()
        min(self._workers, key=_Worker.load).send(call)


def map_on_all_cores(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function(item)` for each item, in order and in flat memory, from a pool of its own."""
    items = iter(items)
    yield from map(function, islice(items, ITEMS_WITHOUT_WORKERS if usable_cores() > 1 else None))
    next_items = list(islice(items, 1))
    if not next_items:
        return
    pending: deque[Future[R]] = deque()
    with _event_loop_in_a_thread() as loop, closing(Pool(0, math.inf, [])) as pool:
        for item in chain(next_items, items):
            pending.append(asyncio.run_coroutine_threadsafe(pool.run(function, item), loop))
            if len(pending) > MAX_BACKLOG * pool.size:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def _event_loop_in_a_thread() -> Iterator[asyncio.AbstractEventLoop]:
    """Run an event loop beside the calling thread, which may be running one of its own."""
    loop = asyncio.new_event_loop()
    stopping = asyncio.Event()

    def serve() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(stopping.wait())

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(stopping.set)
        thread.join()


class _Worker:
    """One process, which answers its calls in order. It gets them early, so as never to wait."""

    def __init__(
        self, preload: Sequence[str], timeout: float, resend: Callable[[_Call], None]
    ) -> None:
        self._timeout = timeout
        self._resend = resend
        # A socket each way, since a failed write closes its socket with results still unread.
        self._call_socket, their_calls = _socket_pair()
        their_results, self._result_socket = _socket_pair()
        with their_calls, their_results:
            self._process = _start_process(their_calls.fileno(), their_results.fileno(), preload)
        self._calls: deque[_Call] = deque()
        self._serving: asyncio.Task[None] | None = None
        # Set once the process has said that it is ready.
        self._writer: asyncio.StreamWriter | None = None
        self._ready_or_dead = asyncio.Event()
        # When the process took up the first of `_calls`.
        self._busy_since = 0.0
        self._timed_out: _Call | None = None
        self.is_dead = False

    def load(self) -> tuple[bool, int]:
        """Return a sort key, by which the best worker for a new call comes first."""
        is_slow = bool(self._calls) and time.monotonic() - self._busy_since > SLOW_CALL_SECONDS
        return is_slow, len(self._calls)

    async def ready(self) -> None:
        self._serving = self._serving or asyncio.create_task(self._serve())
        await self._ready_or_dead.wait()
        if not self._writer:
            raise CrawlerError(_NOT_STARTED)

    def send(self, call: _Call) -> None:
        self._serving = self._serving or asyncio.create_task(self._serve())
        if not self._calls:
            self._busy_since = time.monotonic()
        self._calls.append(call)
        if self._writer and not self._writer.is_closing():
            self._writer.writelines(call.pickled)

    def kill(self) -> int:
        """End the process and any that it started. Returns its exit status."""
        self.is_dead = True
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        if not self._serving:
            self._call_socket.close()
            self._result_socket.close()
        return self._process.wait()

    async def _serve(self) -> None:
        """Hand out the process's results until it ends, and then deal with its other calls."""
        _, writer = await asyncio.open_connection(sock=self._call_socket)
        reader, unused = await asyncio.open_connection(
            sock=self._result_socket, limit=_BUFFER_BYTES
        )
        watching = asyncio.create_task(self._kill_if_hung())
        try:
            await _read_message(reader)
            self._writer = writer
            self._ready_or_dead.set()
            if self._calls:
                writer.writelines([part for call in self._calls for part in call.pickled])
            while True:
                self._busy_since = time.monotonic()
                result, error = await _read_message(reader)
                _finish(self._calls.popleft(), result, error)
        except (EOFError, OSError):
            self._after_death(self.kill())
        finally:
            watching.cancel()
            writer.transport.abort()
            unused.transport.abort()

    async def _kill_if_hung(self) -> None:
        while not self.is_dead:
            await asyncio.sleep(min(self._timeout / 4, 0.5))
            if self._writer and self._calls and time.monotonic() > self._busy_since + self._timeout:
                self._timed_out = self._calls[0]
                self.kill()

    def _after_death(self, status: int) -> None:
        """Fail the call that is to blame, if one is, and send the rest to other workers."""
        self._ready_or_dead.set()
        if not self._calls:
            return
        first = self._calls[0]
        if not self._writer:
            _finish(first, None, _NOT_STARTED)
        elif self._timed_out:
            # If its result came after all, it was this process that was slow.
            reason = f"timed out after {self._timeout:g} s (PAGE_PROCESSOR_TIMEOUT)"
            _finish(self._timed_out, None, reason)
        elif first.has_killed_a_worker:
            _finish(first, None, f"its worker process died (exit status {status})")
        else:
            # It gets a second try, since a lack of memory may have killed the process.
            first.has_killed_a_worker = True
        for call in self._calls:
            if not call.result.done():
                self._resend(call)


def _finish(call: _Call, result: Any, error: str | None) -> None:
    if call.result.done():
        return
    if error is None:
        call.result.set_result(result)
    else:
        call.result.set_exception(ProcessingFailed(error))


def _socket_pair() -> tuple[socket.socket, socket.socket]:
    """Return a sending socket and its receiving end."""
    sender, receiver = socket.socketpair()
    sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
    return sender, receiver


def _start_process(calls: int, results: int, preload: Sequence[str]) -> subprocess.Popen[bytes]:
    # The import path is handed on, since under scrapyd the code is in an egg.
    program = (
        f"import sys; sys.path[:] = {sys.path!r}; from crawler.workers import run_worker;"
        f"run_worker({calls}, {results}, {os.getpid()}, {list(preload)!r})"
    )
    return subprocess.Popen(
        [sys.executable, "-c", program],
        stdin=subprocess.DEVNULL,
        stdout=2,  # A processor's print() must not end up in `-o -`.
        pass_fds=[calls, results],
        # Not a session of its own, in which Linux would ignore its niceness.
        process_group=0,
    )


def _pickled_in_parts(content: Any) -> list[bytes]:
    """Pickle a call. A page's body becomes a part as it is, where `dumps` would copy it."""
    parts: list[bytes] = []
    pickle.dump(content, SimpleNamespace(write=parts.append), pickle.HIGHEST_PROTOCOL)
    return parts


def _message(content: Any) -> bytes:
    """Pickle a result, after its length, so that the pool can wait for all of it."""
    pickled = pickle.dumps(content, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(pickled)) + pickled


async def _read_message(reader: asyncio.StreamReader) -> Any:
    (length,) = _LENGTH.unpack(await reader.readexactly(_LENGTH.size))
    return pickle.loads(await reader.readexactly(length))


# The worker process's side.


def run_worker(
    call_descriptor: int, result_descriptor: int, parent: int, preload: list[str]
) -> None:
    """Answer calls until the pool's process ends. This is a worker process's main function."""
    _die_with(parent)
    # A service manager signals every process, but the pool decides when its workers stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Its group is in the terminal's background, where a processor's print() could stop it.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.set_inheritable(call_descriptor, False)
    os.set_inheritable(result_descriptor, False)
    # Parsing makes many objects and few cycles. Collecting less saves 3% of a crawl's CPU time.
    gc.set_threshold(20_000)
    for name in preload:
        pkgutil.resolve_name(name)
    gc.freeze()
    _keep_freed_memory()
    # The pool's process feeds every worker, so a core stands idle whenever it waits for one.
    os.nice(5)
    with (
        suppress(OSError, EOFError, pickle.UnpicklingError),
        open(call_descriptor, "rb") as calls,
        socket.socket(fileno=result_descriptor) as results,
    ):
        results.sendall(_message("ready"))
        while True:
            function, args = pickle.load(calls)
            results.sendall(_result_message(function, args))


def _result_message(function: Callable[..., Any], args: tuple[Any, ...]) -> bytes:
    try:
        return _message((function(*args), None))
    except CrawlerError as error:
        return _message((None, str(error)))
    except Exception as error:
        return _message((None, f"{type(error).__name__}: {error}"))


def _die_with(parent: int) -> None:
    if sys.platform == "linux":
        # The kernel's way works even on a worker that is stuck in C code.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
