"""Keeps what comes from pages out of the log: items, and control characters."""

import logging
import traceback
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.logformatter import LogFormatter, LogFormatterResult
from twisted.python.failure import Failure

from crawler.text import without_controls


class BriefLogFormatter(LogFormatter):
    """Builds the lines for each page only when they would show."""

    def __init__(self, debug: bool) -> None:
        self._debug = debug
        self._raised_at: set[tuple[type, str, int | None]] = set()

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

    def dropped(
        self, item: Any, exception: BaseException, response: Any, spider: Spider
    ) -> LogFormatterResult:
        level = super().dropped(item, exception, response, spider)["level"]
        arguments = {"source": response, "why": exception}
        return {"level": level, "msg": "Dropped an item of %(source)s: %(why)s", "args": arguments}

    def item_error(
        self, item: Any, exception: BaseException, response: Any, spider: Spider
    ) -> LogFormatterResult:
        """Show only the first traceback from each place. The summary counts the rest."""
        frame = traceback.extract_tb(exception.__traceback__)[-1]
        place = type(exception), frame.filename, frame.lineno
        level = logging.DEBUG if place in self._raised_at else logging.ERROR
        self._raised_at.add(place)
        return {"level": level, "msg": "A pipeline failed on an item of %s", "args": (response,)}


class Printable(logging.Formatter):
    """Wraps a formatter, so that a terminal acts on nothing in the log."""

    def __init__(self, inner: logging.Formatter) -> None:
        super().__init__()
        self._inner = inner

    def format(self, record: logging.LogRecord) -> str:
        record = logging.makeLogRecord(record.__dict__)
        record.msg = without_controls(record.getMessage())
        record.args = None
        if record.exc_info:
            record.exc_text = without_controls(self.formatException(record.exc_info))
            record.exc_info = None
        return self._inner.format(record)
