"""Keeps the raw page of each record, and of each page that could not be read."""

from typing import Any

from scrapy.crawler import Crawler

from crawler.catalog.staged import staged
from crawler.catalog.store import CatalogStore
from crawler.engine import signals
from crawler.engine.lease import Lease
from crawler.parsing.parse import ParseResult
from crawler.pipelines import StagingPipeline
from crawler.storage.raw import RawPage


class RawHtmlPipeline(StagingPipeline):
    """Without it no page is stored, so `reparse` and the exports of pages have nothing to read."""

    def __init__(self, crawler: Crawler, store: CatalogStore) -> None:
        super().__init__(crawler, store)
        store.raw.check()
        store.keeps_raw_pages = True
        crawler.signals.connect(self._keep_if_no_record, signals.page_parsed)

    def process_item(self, item: Any) -> Any:
        for lease in self.leases_for(item):
            self._keep(lease)
        return item

    def _keep_if_no_record(self, lease: Lease, result: ParseResult) -> None:
        """A list's sub-page gives no item, and nor does a layout that we don't understand."""
        if not result.content.record and not result.may_pass:
            self._keep(lease)

    def _keep(self, lease: Lease) -> None:
        page = staged(lease)
        if page.parsed and page.parsed.html_sha256:
            page.raw = RawPage(page.parsed.html_sha256, page.gzipped)
            self._stats.inc_value("raw_html/pages")
            self._stats.inc_value("raw_html/bytes", len(page.gzipped))
