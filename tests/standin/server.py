"""A scriptable HTTP server on loopback that logs what it is asked."""

import asyncio
import itertools
import socket
import struct
import threading
import time
import traceback
import weakref
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape

from aiohttp import web
from isal import igzip

CHUNK = 64 * 1024
DRIP_INTERVAL = 0.05


@dataclass
class Reply:
    """An answer. `gzip` applies when the client accepts it.

    Faults: "reset" drops the connection, "cut" sends half of the promised body, "drip" sends
    the body and then a byte at a time for ever, and "hang" never answers.
    """

    body: str | bytes = ""
    status: int = 200
    headers: Mapping | list | None = None  # pairs, to repeat a header
    delay: float = 0.0
    content_type: str | None = "text/html; charset=utf-8"
    gzip: bool = False
    fault: str | None = None

    def __post_init__(self):
        if self.fault not in (None, "reset", "cut", "drip", "hang"):
            raise ValueError(f"unknown fault {self.fault!r}")

    @classmethod
    def redirect(cls, location, status=301):
        return cls(status=status, headers={"Location": location})

    @cached_property
    def data(self):
        return self.body.encode() if isinstance(self.body, str) else self.body

    @cached_property
    def gzipped(self):
        return igzip.compress(self.data, mtime=0)


@dataclass
class Visit:
    """A request as it arrived, and what has become of it so far."""

    time: float  # time.monotonic()
    method: str
    path: str  # with its query; the whole URL of a proxy request
    headers: Mapping
    connection: int
    concurrent: int  # requests in progress on arrival, this one included
    body: bytes = b""
    status: int | None = None  # None until answered
    written: int = 0  # body bytes handed to the socket


def html(*links, title="Page", text=""):
    anchors = "".join(f'<li><a href="{escape(link)}">{escape(link)}</a></li>' for link in links)
    return (
        f"<!doctype html><html><head><title>{escape(title)}</title></head>"
        f"<body><p>{escape(text)}</p><ul>{anchors}</ul></body></html>"
    )


class Server:
    """Answers from `intercept`, then `script`, then `pages`, then `answer`.

    `intercept` and a page may be functions of the `Visit`. They run in the server's thread.
    """

    def __init__(self, host="127.0.0.1", port=0, ssl_context=None):
        self.host, self.port, self.ssl_context = host, port, ssl_context
        self.pages = {}
        self.intercept = None
        self.log = []
        self._scripts = defaultdict(deque)
        self._connections = weakref.WeakKeyDictionary()  # ids, by the task that serves each
        self._connection_ids = itertools.count(1)
        self._in_progress = 0
        self._errors = []
        self._thread = None

    @property
    def url(self):
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.ssl_context else 'http'}://{host}:{self.port}"

    def script(self, path, *replies):
        """Give these replies once each, in order, before the normal answer."""
        self._scripts[path].extend(replies)

    def answer(self, visit):
        """The reply for a path that has no page. Subclasses make theirs here."""
        return Reply(html(title="Not found"), status=404)

    def paths(self):
        """What was asked for, less robots.txt and a guess at a sitemap that is not there."""
        unasked = ("/robots.txt",) + ("/sitemap.xml",) * ("/sitemap.xml" not in self.pages)
        return [visit.path for visit in self.log if not visit.path.endswith(unasked)]

    def wait_for(self, condition, timeout=30):
        """Wait for that many requests, robots.txt aside, or until `condition()` is true."""
        met = condition if callable(condition) else lambda: len(self.paths()) >= condition
        deadline = time.monotonic() + timeout
        while not met():
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {timeout} s; last asked for {self.paths()[-10:]}")
            time.sleep(0.005)

    def start(self):
        if self._thread:
            return self
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        listener = socket.create_server((self.host, self.port), family=family, backlog=1024)
        self.port = listener.getsockname()[1]
        ready = threading.Event()
        self._thread = threading.Thread(
            target=asyncio.run, args=(self._serve(listener, ready),), daemon=True
        )
        self._thread.start()
        ready.wait()
        return self

    def stop(self):
        """Drop every connection and refuse new ones. `start` resumes on the same port."""
        if thread := self._thread:
            self._thread = None
            self._loop.call_soon_threadsafe(self._stopping.set)
            thread.join()

    def __enter__(self):
        return self.start()

    def __exit__(self, error_type, *_):
        self.stop()
        # Otherwise a bug in a test's handler would pass for a 500 that the test meant.
        if self._errors and error_type is None:
            raise self._errors[0]

    async def _serve(self, listener, ready):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        handlers = web.Server(
            self._handle, handler_cancellation=True, access_log=None, max_line_size=1 << 20
        )
        server = await self._loop.create_server(
            handlers, sock=listener, ssl=self.ssl_context, backlog=1024
        )
        ready.set()
        await self._stopping.wait()
        server.close()
        # Connections accepted a moment ago take a few turns of the loop to appear.
        for _ in range(5):
            for connection in handlers.connections:
                if connection.transport:
                    connection.transport.abort()
            await asyncio.sleep(0)

    async def _handle(self, request):
        if request.task not in self._connections:
            self._connections[request.task] = next(self._connection_ids)
        self._in_progress += 1
        visit = Visit(
            time=time.monotonic(),
            method=request.method,
            path=request.raw_path,
            headers=request.headers,
            connection=self._connections[request.task],
            concurrent=self._in_progress,
        )
        try:
            if request.can_read_body:
                visit.body = await request.content.read()
            self.log.append(visit)
            return await _send(request, self._choose(visit, request.rel_url.raw_path_qs), visit)
        except ConnectionError:
            return web.Response()  # The client hung up, so nobody reads this.
        finally:
            self._in_progress -= 1

    def _choose(self, visit, local_path):
        try:
            reply = self.intercept(visit) if self.intercept else None
            for path in (visit.path, local_path):
                if reply is None:
                    script = self._scripts.get(path)
                    reply = script.popleft() if script else self.pages.get(path)
            if callable(reply):
                reply = reply(visit)
            if reply is None:
                reply = self.answer(visit)
        except Exception as error:
            traceback.print_exc()
            self._errors.append(error)
            return Reply("The stand-in failed.", status=500)
        return reply if isinstance(reply, Reply) else Reply(reply)


async def _send(request, reply, visit):
    if reply.delay:
        await asyncio.sleep(reply.delay)
    if reply.fault == "hang":
        await asyncio.Event().wait()
    response = web.StreamResponse(status=reply.status, headers=reply.headers)
    if reply.fault == "reset":
        # Closing with no lingering sends RST in place of FIN.
        connection = request.transport.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        request.transport.abort()
        return response
    body = _frame(request, reply, response)
    visit.status = response.status
    await response.prepare(request)
    if request.method == "HEAD":
        return response
    for start in range(0, len(body), CHUNK):
        chunk = body[start : start + CHUNK]
        visit.written += len(chunk)
        await response.write(chunk)
    while reply.fault == "drip":
        await response.write(b" ")
        visit.written += 1
        await asyncio.sleep(DRIP_INTERVAL)
    if reply.fault == "cut":
        request.transport.close()
    return response


def _frame(request, reply, response):
    """Set the headers that describe the body, and return the bytes to send."""
    etag = response.headers.get("ETag")
    if etag and reply.status == 200 and request.headers.get("If-None-Match") == etag:
        response.set_status(304)
        return b""
    body = reply.data
    if reply.content_type:
        response.headers.setdefault("Content-Type", reply.content_type)
    if reply.gzip and "gzip" in request.headers.get("Accept-Encoding", ""):
        body = reply.gzipped
        response.headers["Content-Encoding"] = "gzip"
    if reply.fault == "cut":
        response.content_length = max(len(body), 1)
        return body[: len(body) // 2]
    if reply.fault != "drip":
        response.content_length = len(body)
    return body
