"""Run a web application on a port, for `serve` and `browse`."""

import asyncio
import errno
import os
import socket
from contextlib import closing, suppress
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from crawler.errors import BadUsage, CrawlerError

SECONDS_FOR_A_REQUEST = 15


def listen(host: str, port: int) -> socket.socket:
    """Open the port, or raise an error that says what to change."""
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


def address_of(listener: socket.socket) -> str:
    """Return the listener's address as a URL spells it."""
    address: str = listener.getsockname()[0]
    return f"[{address}]" if ":" in address else address


def config_for(app: Any) -> uvicorn.Config:
    return uvicorn.Config(app, http=_Protocol, log_level="warning", timeout_graceful_shutdown=5)


def run(app: Any, listener: socket.socket) -> None:
    """Serve until interrupted."""
    with closing(listener), suppress(KeyboardInterrupt):
        url = f"http://{address_of(listener)}:{listener.getsockname()[1]}/"
        print(f"The catalog is at {url} until you press Ctrl-C.", flush=True)
        uvicorn.Server(config_for(app)).run([listener])


class _Protocol(H11Protocol):
    """Hangs up on a client that does not finish its request, for which uvicorn has no limit."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def on_response_complete(self) -> None:
        self._await_request()
        super().on_response_complete()

    def _await_request(self) -> None:
        self.loop.call_later(SECONDS_FOR_A_REQUEST, self._close_if_none_came, self.cycle)

    def _close_if_none_came(self, last_request: object) -> None:
        if self.cycle is last_request:
            self.transport.close()
