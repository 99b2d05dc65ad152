"""A worker's process and its socket: how they start and end."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

BUFFER_BYTES = 2 * 1024 * 1024


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Process:
    """A worker's child process, and our end of the socket to it."""

    def __init__(self, preload: Sequence[str]) -> None:
        self.socket, theirs = socket.socketpair()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER_BYTES)
        # Our own import path is handed on, since under scrapyd the code is in an egg.
        program = (
            f"import sys; sys.path[:] = {sys.path!r}; from crawler.engine.pool.child import main;"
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

    def end(self) -> tuple[int, bytes]:
        """Kill it, and any that it started. Returns its exit status, and what it sent unread."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        status, unread = self._process.wait(), b""
        with self.socket, suppress(OSError):
            while data := self.socket.recv(BUFFER_BYTES, socket.MSG_DONTWAIT):
                unread += data
        return status, unread
