"""Stops a crawl when GitHub's layout has changed, before it fails the whole queue."""

from typing import Self

from scrapy.crawler import Crawler

from crawler.engine import signals
from crawler.engine.components import extension
from crawler.errors import CrawlerError
from crawler.extensions.job import Job, require_job
from crawler.parsing.messages import ParseInput, ParseResult

MAX_UNREADABLE_RUN = 5


class LayoutWatch:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._unreadable_run = crawler, 0
        crawler.signals.connect(self._page_read, signals.page_read)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        return cls(crawler)

    def _page_read(self, source: ParseInput, reading: ParseResult) -> None:
        if source.kind == "repo" and (reading.unreadable or reading.outcome == "ok"):
            self._unreadable_run = self._unreadable_run + 1 if reading.unreadable else 0
        if self._unreadable_run >= MAX_UNREADABLE_RUN:
            extension(self._crawler, Job).fail(
                CrawlerError(
                    f"{MAX_UNREADABLE_RUN} pages in a row were unreadable, so GitHub's layout may "
                    f"have changed ({source.url}: {reading.reason}).\n"
                    "Their raw pages are kept, for `reparse` to read with a mended extractor."
                )
            )
