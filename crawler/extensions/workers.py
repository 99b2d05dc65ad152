"""Owns the processes that parse a crawl's pages."""

import asyncio
import logging
from typing import Self

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler

from crawler.catalog.staged import staged
from crawler.catalog.store import CatalogStore
from crawler.engine import internals, signals
from crawler.engine.components import extension
from crawler.engine.interruption import Interruption
from crawler.engine.job import Job
from crawler.engine.lease import Lease
from crawler.errors import CrawlerError
from crawler.parsing.parse import ParseInput, ParseResult
from crawler.parsing.parser import Parser

logger = logging.getLogger(__name__)


class Workers:
    """Downloads wait while these fall behind."""

    def __init__(self, crawler: Crawler, parser: Parser) -> None:
        self._crawler, self._parser, self.pool = crawler, parser, parser.pool
        self._concurrency = crawler.settings.getint("CONCURRENT_REQUESTS") or 1024
        self._are_ready = self._keeps_raw_pages = False
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self.pool.close, scrapy_signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, Parser.from_settings(crawler.settings))

    async def parse(self, lease: Lease, parse_input: ParseInput) -> ParseResult:
        with self._interruption.allowed():
            result = await self._parser.read(parse_input, keep_raw=self._keeps_raw_pages)
        if result.traceback:
            logger.error("%s, at %s\n%s", result.reason, parse_input.url, result.traceback)
        page = staged(lease)
        page.parsed, page.gzipped = result.content, result.gzipped or parse_input.body
        self._crawler.signals.send_catch_log(
            signals.page_parsed, lease=lease, parse_input=parse_input, result=result
        )
        return result

    def _opened(self) -> None:
        self._interruption = extension(self._crawler, Interruption)
        if job := self._crawler.get_extension(Job):
            assert isinstance(job.plan.store, CatalogStore)
            self._keeps_raw_pages = job.plan.store.keeps_raw_pages
            job.has_room = self._has_room
            self._starting = asyncio.ensure_future(self._start(job))

    async def _start(self, job: Job) -> None:
        try:
            await self.pool.ready()
        except CrawlerError as error:
            if not self._interruption.stopping:
                job.fail(error)
        else:
            self._are_ready = True
            internals.wake(self._crawler.engine)

    def _has_room(self, active_requests: int, is_in_a_run: bool) -> bool:
        backlog = active_requests - self._concurrency
        wanted = self.pool.wanted_backlog()
        # Once full, they work off half first. Requests cost less CPU many at a time.
        return self._are_ready and backlog < (wanted if is_in_a_run else wanted // 2)
