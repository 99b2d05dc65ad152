"""Keeps the raw page of each record, and of each page that could not be read."""

from typing import Any

from scrapy.crawler import Crawler

from crawler.catalog.staged import Staged, staged
from crawler.catalog.store import CatalogStore
from crawler.engine import signals
from crawler.engine.lease import Lease
from crawler.parsing.parse import ParseResult
from crawler.pipelines import StagingPipeline
from crawler.storage.raw import RawPage


class RawHtmlPipeline(StagingPipeline):
    """Stages the gzip of each page, for `reparse` and for the exports that read pages."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        assert isinstance(self.plan.store, CatalogStore)
        self.plan.store.raw.check()
        crawler.signals.connect(self._keep_if_no_record, signals.page_parsed)

    def process_item(self, item: Any) -> Any:
        for page in self.pages_of(item):
            self._keep(page)
        return item

    def _keep_if_no_record(self, lease: Lease, result: ParseResult) -> None:
        """Keep a page that gives no item: a list's sub-page, or a layout that we can't read."""
        if not result.content.record:
            self._keep(staged(lease))

    def _keep(self, page: Staged) -> None:
        if page.parsed and page.parsed.html_sha256:
            page.raw = RawPage(page.parsed.html_sha256, page.gzipped)
            self.stats.inc_value("raw_html/pages")
            self.stats.inc_value("raw_html/bytes", len(page.gzipped))
