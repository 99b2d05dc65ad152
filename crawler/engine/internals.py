"""Every use of Scrapy's and Twisted's private parts.

Where one has gone, the crawl gets stock behaviour, or stops at its start with an error.
"""

import re
from collections.abc import Callable, Container
from functools import cache
from typing import Any

import scrapy
from scrapy import Request
from scrapy.core.engine import ExecutionEngine

from crawler.errors import CrawlerError

# For one header. Twisted stops at 16 KiB, and browsers at about this.
MAX_HEADER_BYTES = 256 * 1024


def check_engine(engine: ExecutionEngine) -> None:
    """Raise unless an open engine has the private parts that the frontier can't do without."""
    slot = getattr(engine, "_slot", None)
    has_slot = all(hasattr(slot, name) for name in ("inprogress", "closing", "nextcall"))
    if not (has_slot and hasattr(engine, "_closewait")):
        raise CrawlerError(
            f"crawler.addon.Addon does not work with the engine of Scrapy {scrapy.__version__}. "
            "Install the Scrapy that awesome-crawler requires."
        )


def requests_in_progress(engine: ExecutionEngine) -> Container[Request]:
    """Return the requests whose download, callback or pipelines have yet to end."""
    return engine._slot.inprogress if engine._slot else ()


def is_closing(engine: ExecutionEngine) -> bool:
    """Say whether the crawl is stopping. No signal does, until every download has ended."""
    return engine._slot is not None and engine._slot.closing is not None


def wake(engine: ExecutionEngine) -> None:
    """Have the engine ask the scheduler for requests."""
    if engine._slot and not engine._slot.closing:
        engine._slot.nextcall.schedule()


def fail_crawl(engine: ExecutionEngine, error: Exception) -> None:
    """Have `Crawler.crawl()` raise as the engine stops, which makes `scrapy crawl` exit with 1."""
    if waiting := engine._closewait:
        engine._closewait = None
        waiting.errback(error)


def use_bundled_suffix_list() -> None:
    """Keep Scrapy's cookie middleware from downloading the public suffix list."""
    from scrapy.downloadermiddlewares import cookies
    from tldextract import TLDExtract

    cookies._split_domain = TLDExtract(
        suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True
    )


def connection_pool(handler: object) -> Any:
    """Return the Twisted connection pool of Scrapy's HTTP handler, or None if it has none."""
    return getattr(handler, "_pool", None)


def allow_sloppy_headers(protocol: Any) -> None:
    """Have a connection read what a browser reads, where Twisted would fail it for one header."""
    send: Callable[[Any], Any] = protocol.request

    def request(message: Any) -> Any:
        responding = send(message)
        parser: Any = getattr(protocol, "_parser", None)
        if hasattr(parser, "headerReceived"):
            parser.__class__ = _lenient(parser.__class__)
        return responding

    protocol.request = request


@cache
def _lenient(stock_parser: Any) -> Any:
    class Parser(stock_parser):  # type: ignore[misc]
        MAX_LENGTH = MAX_HEADER_BYTES

        def lineReceived(self, line: bytes) -> None:
            if line.strip() or self.state != "STATUS":
                super().lineReceived(line)

        def headerReceived(self, name: bytes, value: bytes) -> None:
            name = name.strip().lower()
            if name == b"transfer-encoding":
                is_valid = b"chunked" in value.lower()
                value = b"chunked"
            elif name == b"content-length":
                is_valid = bool(re.fullmatch(rb"[\d, ]+", value))
            else:
                is_valid = bool(re.fullmatch(rb"[\w!#$%&'*+.^`|~-]+", name))
            if is_valid:
                super().headerReceived(name, value)

    return Parser
