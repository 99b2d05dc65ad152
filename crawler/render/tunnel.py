"""The browser's proxy, and its only way out: WebSockets, to addresses that the guard allows.

Scrapy downloads everything else for the browser, but it can't hold a WebSocket. Checking a
socket's URL and letting Chromium connect would not do: the name could resolve to a private address
the second time, and a web worker's sockets are never shown to us.
"""

import asyncio
import socket
from contextlib import closing, suppress
from urllib.parse import urlsplit

from crawler.engine.addresses import AddressGuard
from crawler.errors import PrivateAddress

CHUNK_BYTES = 64 * 1024


class Tunnel:
    """Refuses all but a CONNECT to where a page has just opened a WebSocket."""

    def __init__(self, guard: AddressGuard) -> None:
        self._guard = guard
        self._expected: set[tuple[str | None, int | None]] = set()
        self._server: asyncio.Server | None = None
        self._serving: set[asyncio.Future[None]] = set()

    async def open(self) -> str:
        """Start listening, and return the proxy's URL."""
        self._server = self._server or await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def expect(self, url: str) -> None:
        parts = urlsplit(url)
        self._expected.add((parts.hostname, parts.port or (443 if parts.scheme == "wss" else 80)))

    def close(self) -> None:
        if self._server:
            self._server.close()
        for task in self._serving:
            task.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.ensure_future(self._serve(reader, writer))
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        refusals = (OSError, EOFError, ValueError, asyncio.LimitOverrunError, PrivateAddress)
        with closing(writer), suppress(*refusals):
            method, target, _ = (await reader.readuntil(b"\r\n\r\n")).decode().split(" ", 2)
            parts = urlsplit(f"//{target}")
            if method != "CONNECT" or (parts.hostname, parts.port) not in self._expected:
                return
            far_reader, far_writer = await self._connect(str(parts.hostname), parts.port)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    async def _connect(
        self, hostname: str, port: int | None
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """Connect to the very address that was checked, as a name may resolve differently next."""
        loop = asyncio.get_running_loop()
        for *_, (address, *_) in await loop.getaddrinfo(hostname, port, type=socket.SOCK_STREAM):
            self._guard.check(hostname, str(address))
            with suppress(OSError):
                return await asyncio.open_connection(str(address), port)
        raise ConnectionError(hostname)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError, RuntimeError):
        while data := await reader.read(CHUNK_BYTES):
            writer.write(data)
            await writer.drain()
