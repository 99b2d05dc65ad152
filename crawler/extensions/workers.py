"""Owns a crawl's worker processes."""

from typing import Self

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawler.engine import signals
from crawler.parsing.messages import ParseInput, ParseResult
from crawler.parsing.parser import Parser


class Workers:
    def __init__(self, crawler: Crawler, reader: Parser) -> None:
        self._crawler, self._reader, self.pool = crawler, reader, reader.pool
        crawler.signals.connect(self.pool.close, scrapy_signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not hasattr(crawler.spider, "scope"):
            raise NotConfigured
        return cls(crawler, Parser.from_settings(crawler.settings))

    async def read(self, source: ParseInput) -> ParseResult:
        reading = await self._reader.read(source)
        self._crawler.signals.send_catch_log(signals.page_read, source=source, reading=reading)
        return reading
