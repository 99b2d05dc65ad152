"""Owns the processes that parse a crawl's pages."""

import asyncio
from collections.abc import Callable
from typing import Any, Self, TypeVar

from scrapy import signals
from scrapy.crawler import Crawler

from crawler.engine import internals
from crawler.engine.downloader import Interruption
from crawler.engine.job import Job, extension
from crawler.errors import CrawlerError
from crawler.parsing.parse import ParseInput, ParseResult
from crawler.parsing.parser import Parser

T = TypeVar("T")


class Workers:
    """Runs calls in the worker processes, and tells the scheduler when those fall behind."""

    def __init__(self, crawler: Crawler, parser: Parser) -> None:
        self._crawler = crawler
        self._parser = parser
        self._pool = parser.pool
        self._concurrency = crawler.settings.getint("CONCURRENT_REQUESTS") or 1024
        self._are_ready = False
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._pool.close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, Parser.from_settings(crawler.settings))

    async def parse(self, parse_input: ParseInput, *, keep_raw: bool) -> ParseResult:
        """Parse a page. Raises `Postponed` if the crawl pauses meanwhile."""
        with self._interruption.allowed():
            return await self._parser.read(parse_input, keep_raw=keep_raw)

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        """Call a function. Raises `Postponed` as above, or `ProcessingFailed`."""
        with self._interruption.allowed():
            return await self._pool.run(function, *args)

    def has_room(self, active_requests: int, is_in_a_run: bool) -> bool:
        """Say whether one more page may be downloaded."""
        backlog = active_requests - self._concurrency
        wanted = self._pool.wanted_backlog()
        # Once full, they work off half first. Requests cost less CPU many at a time.
        return self._are_ready and backlog < (wanted if is_in_a_run else wanted // 2)

    def _opened(self) -> None:
        self._interruption = extension(self._crawler, Interruption)
        if job := self._crawler.get_extension(Job):
            self._starting = asyncio.ensure_future(self._start(job))

    async def _start(self, job: Job) -> None:
        try:
            await self._pool.ready()
        except CrawlerError as error:
            if not self._interruption.stopping:
                job.fail(error)
        else:
            self._are_ready = True
            internals.wake(self._crawler.engine)
