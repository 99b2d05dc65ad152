"""Ends a site's refresh by asking for the pages that have lost their last link."""

from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider, NotConfigured

from crawler.catalog.results import Kind, Outlink
from crawler.engine.components import extension
from crawler.engine.job import Job, require_job
from crawler.jobs.codec import PageCodec
from crawler.jobs.finishing import seed_problem
from crawler.jobs.unlinked import UNLINKED, KnownPage, unlinked_pages
from crawler.scope.filter_chain import FilterChain
from crawler.scope.outlinks import OUTLINK


class UnlinkedPages:
    """Without it, a page that was deleted along with its links would stay live for ever."""

    def __init__(self, crawler: Crawler, filters: FilterChain) -> None:
        self._crawler, self._filters, self._has_asked = crawler, filters, False
        crawler.signals.connect(self._ask, signals.spider_idle)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        if not (filters := getattr(crawler.spider, "url_filters", None)):
            raise NotConfigured
        return cls(crawler, filters)

    def _ask(self) -> None:
        job = extension(self._crawler, Job)
        if self._has_asked or job.error or not (storage := job.plan.storage):
            return
        self._has_asked = True
        # The job's own connections belong to the committer's thread.
        with storage.frontier(job.plan.location) as frontier, storage.catalog() as catalog:
            if seed_problem(frontier):
                return
            pages = unlinked_pages(frontier, catalog, lambda page: self._is_wanted(page, job))
        for url, depth, found_on in pages:
            outlink = Outlink(url, Kind.PAGE, data={UNLINKED: True})
            meta = {OUTLINK: outlink, "depth": depth, "found_on": found_on, "verbatim_url": True}
            self._crawler.engine.crawl(Request(url, meta=meta))
        if pages:
            raise DontCloseSpider

    def _is_wanted(self, page: KnownPage, job: Job) -> bool:
        assert isinstance(job.plan.codec, PageCodec)
        filtered = self._filters.apply(page.url)
        return not (
            0 < job.depth_limit < page.depth
            or job.plan.codec.scope.refusal(page.url, page.depth, None)
            or filtered.rejected_by
            or filtered.url != page.url
        )
