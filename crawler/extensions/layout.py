"""Stops a crawl when GitHub's layout has changed, before it fails the whole queue."""

from typing import Self

from scrapy.crawler import Crawler

from crawler.catalog.results import Kind
from crawler.engine import signals
from crawler.engine.job import Job, extension, require_job
from crawler.errors import CrawlerError
from crawler.parsing.parse import ParseInput, ParseResult
from crawler.storage.outcomes import Outcome

MAX_UNREADABLE_RUN = 5


class LayoutWatch:
    """Counts the repository pages in a row that could not be read."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._unreadable_run = 0
        crawler.signals.connect(self._page_parsed, signals.page_parsed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        return cls(crawler)

    def _page_parsed(self, parse_input: ParseInput, result: ParseResult) -> None:
        if parse_input.kind != Kind.REPO:
            return
        if result.unreadable:
            self._unreadable_run += 1
        elif result.outcome == Outcome.OK:
            self._unreadable_run = 0
        if self._unreadable_run >= MAX_UNREADABLE_RUN:
            extension(self._crawler, Job).fail(
                CrawlerError(
                    f"{MAX_UNREADABLE_RUN} pages in a row were unreadable, so GitHub's layout may "
                    f"have changed ({parse_input.url}: {result.reason}).\n"
                    "Their raw pages are kept, for `reparse` to read with a mended extractor."
                )
            )
