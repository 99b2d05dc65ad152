"""Scrapy's lines for each page, without the items in them, and only when they would show."""

import logging
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.logformatter import LogFormatter, LogFormatterResult
from twisted.python.failure import Failure


class BriefLogFormatter(LogFormatter):
    def __init__(self, debug: bool) -> None:
        self._debug = debug

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG))

    def crawled(self, request: Request, response: Response, spider: Spider) -> Any:
        return super().crawled(request, response, spider) if self._debug else None

    def scraped(self, item: Any, response: Response | Failure | None, spider: Spider) -> Any:
        line: LogFormatterResult = {
            "level": logging.DEBUG,
            "msg": "Scraped from %(source)s",
            "args": {"source": response},
        }
        return line if self._debug else None
