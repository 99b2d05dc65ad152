"""Every use of Scrapy's and Twisted's private parts. A test fails when one changes."""

import re
from collections.abc import Callable, Container
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.core.engine import ExecutionEngine

if TYPE_CHECKING:
    from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler


def requests_in_progress(engine: ExecutionEngine) -> Container[Request]:
    """A request leaves this only after its callback, and its items' pipelines, have run."""
    return engine._slot.inprogress if engine._slot else ()


def is_closing(engine: ExecutionEngine) -> bool:
    """No signal tells of a stop before it has waited for every download."""
    return engine._slot is not None and engine._slot.closing is not None


def wake(engine: ExecutionEngine) -> None:
    """Have the engine ask the scheduler for requests."""
    if engine._slot and not engine._slot.closing:
        engine._slot.nextcall.schedule()


def fail_crawl(engine: ExecutionEngine, error: Exception) -> None:
    """As the engine stops, have `Crawler.crawl()` raise, which makes `scrapy crawl` exit with 1."""
    if waiting := engine._closewait:
        engine._closewait = None
        waiting.errback(error)


def use_bundled_suffix_list() -> None:
    """Scrapy's cookie middleware would download the public suffix list at its first cookie."""
    from scrapy.downloadermiddlewares import cookies
    from tldextract import TLDExtract

    cookies._split_domain = TLDExtract(
        suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True
    )


def check_connections(handler: "HTTP11DownloadHandler", check: Callable[[str, str], None]) -> None:
    """Call `check(hostname, address)` on each new direct connection, before a byte is sent."""
    connect = handler._pool._newConnection

    def checked(protocol: Any, hostname: str) -> Any:
        try:
            check(hostname, protocol.transport.getPeer().host)
        except Exception:
            protocol.transport.abortConnection()
            raise
        return protocol

    def connect_and_check(key: Any, endpoint: Any) -> Any:
        connecting = connect(key, endpoint)
        # Direct is (scheme, host, port, bind address). A proxy's key is longer or marked.
        if len(key) == 4 and key[0] != b"http-proxy":
            connecting.addCallback(checked, key[1].decode().strip("[]"))
        return connecting

    handler._pool._newConnection = connect_and_check  # type: ignore[method-assign]


def limit_idle_connections(handler: "HTTP11DownloadHandler", most: int) -> None:
    """Twisted keeps some for every host. Close the longest idle when there are over `most`."""
    pool: Any = handler._pool
    put = pool._putConnection

    def put_and_trim(key: Any, connection: Any) -> None:
        put(key, connection)
        if len(pool._timeouts) > most:
            timeout = next(iter(pool._timeouts.values()))
            old_key, oldest = timeout.args
            timeout.cancel()
            pool._removeConnection(old_key, oldest)
            if not pool._connections[old_key]:
                del pool._connections[old_key]

    pool._putConnection = put_and_trim


def allow_sloppy_headers(handler: "HTTP11DownloadHandler", most_bytes: int) -> None:
    """Read a response that a browser reads, where Twisted would fail it for one header."""
    from scrapy.core.downloader.handlers import http11

    class Parser(http11._LenientHTTPClientParser):
        MAX_LENGTH = most_bytes

        def lineReceived(self, line: bytes) -> None:
            if line.strip() or self.state != "STATUS":
                super().lineReceived(line)

        def headerReceived(self, name: bytes, value: bytes) -> None:
            name = name.strip().lower()
            if name == b"transfer-encoding":
                is_valid, value = b"chunked" in value.lower(), b"chunked"
            elif name == b"content-length":
                is_valid = bool(re.fullmatch(rb"[\d, ]+", value))
            else:
                is_valid = bool(re.fullmatch(rb"[\w!#$%&'*+.^`|~-]+", name))
            if is_valid:
                super().headerReceived(name, value)  # type: ignore[no-untyped-call]

    class Protocol(http11._LenientHTTP11ClientProtocol):
        def request(self, request: Any) -> Any:
            responding = super().request(request)
            if self._parser:
                self._parser.__class__ = Parser
            return responding

    class Factory(http11._LenientHTTP11ClientFactory):
        def buildProtocol(self, addr: Any) -> Protocol:
            return Protocol(self._quiescentCallback)  # type: ignore[no-untyped-call]

    handler._pool._factory = Factory
