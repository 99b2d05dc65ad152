"""A worker process: runs the calls that come down a socket, one at a time."""

import ctypes
import gc
import os
import pickle
import pkgutil
import signal
import socket
import sys
import threading
import time
from typing import Any

from crawler.engine.pool.frames import frame, read_frames
from crawler.errors import CrawlerError

PR_SET_PDEATHSIG = 1


def main(descriptor: int, parent: int, preload: list[str]) -> None:
    _die_with(parent)
    # A service manager signals every process; the crawl decides when its workers stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Its group is in the terminal's background, where a processor's print() could stop it.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.set_inheritable(descriptor, False)
    gc.set_threshold(20_000)
    for name in preload:
        pkgutil.resolve_name(name)
    gc.freeze()
    # The crawl feeds every worker, so a core stands idle whenever it has to wait for one.
    os.nice(5)
    with socket.socket(fileno=descriptor) as channel, channel.makefile("rb") as calls:
        try:
            channel.sendall(frame((None, None)))
            for function, args in read_frames(calls):
                channel.sendall(_answer(function, args))
        except (OSError, EOFError, pickle.UnpicklingError):
            return  # The crawl has died.


def _answer(function: Any, args: tuple[Any, ...]) -> bytes:
    try:
        return frame((function(*args), None))
    except CrawlerError as error:
        return frame((None, str(error)))
    except Exception as error:
        return frame((None, f"{type(error).__name__}: {error}"))


def _die_with(parent: int) -> None:
    if sys.platform == "linux":
        # The kernel's way works even on a worker that is stuck in C code.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
