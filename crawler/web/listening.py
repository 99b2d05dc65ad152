"""Run a web application on a port, for `serve` and `browse`."""

import errno
import os
import socket
from contextlib import closing, suppress
from typing import Any

import uvicorn

from crawler.errors import BadUsage, CrawlerError


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (socket.gaierror, UnicodeError) as error:
        raise BadUsage(f"--host takes an address of this machine, not '{host}'.") from error
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        hint = "Check --host." if error.errno == errno.EADDRNOTAVAIL else "Try --port 0."
        raise CrawlerError(f"Can't listen on {host}, port {port}: {reason}. {hint}") from error


def host_of(listener: socket.socket) -> str:
    """Its address, as a URL spells it."""
    address: str = listener.getsockname()[0]
    return f"[{address}]" if ":" in address else address


def run(app: Any, listener: socket.socket) -> None:
    """Serve until interrupted."""
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
    with closing(listener), suppress(KeyboardInterrupt):
        url = f"http://{host_of(listener)}:{listener.getsockname()[1]}/"
        print(f"The catalog is at {url} until you press Ctrl-C.", flush=True)
        uvicorn.Server(config).run([listener])
