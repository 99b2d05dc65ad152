"""Runs a site's links through CRAWL_FILTERS, `include` and `exclude`."""

from functools import lru_cache

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawler.catalog.results import Kind
from crawler.engine import signals
from crawler.engine.lease import Lease, LeaseOutcome
from crawler.middlewares.scope import LinkMiddleware, ScopeMiddleware
from crawler.spiders.codec import outlink_of
from crawler.storage.outcomes import Outcome


class FilterMiddleware(LinkMiddleware):
    """Rewrites or rejects links, and records a rejected one or the old form as skipped."""

    def __init__(self, crawler: Crawler) -> None:
        filters = getattr(crawler.spider, "url_filters", None)
        if not filters:
            raise NotConfigured
        super().__init__(crawler)
        self._filter = lru_cache(maxsize=4096)(filters.apply)
        crawler.signals.connect(self._skip_rejected, signals.leases_received)

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        outlink = outlink_of(request)
        if not self.codec.is_for_a_page(request) or outlink.kind == Kind.SITEMAP:
            return request
        parent = self.parent_of(request, response)
        url, rewritten_by, rejected_by, reason = self._filter(request.url)
        # The user chose the seeds, so filters may tidy them but not turn them down.
        is_seed = not parent or parent.row.depth + outlink.step == 0
        if rejected_by and not is_seed:
            self.skip(request, parent, f"{rejected_by}: {reason}")
            return None
        if not rewritten_by:
            return request
        if request.url.partition("#")[0] != url:
            self.skip(request, parent, f"{rewritten_by}: rewritten")
        rewritten = request.replace(url=url)
        # The new URL may be on another host.
        scope = self.crawler.get_spider_middleware(ScopeMiddleware)
        return scope.get_processed_request(rewritten, response) if scope else rewritten

    def _skip_rejected(self, leases: list[Lease]) -> list[LeaseOutcome]:
        """Skip rows that were queued before the filters changed."""
        outcomes = []
        for lease in leases:
            if lease.row.kind == Kind.PAGE and lease.row.depth:
                _, _, rejected_by, reason = self._filter(lease.row.key)
                if rejected_by:
                    reason = f"{rejected_by}: {reason}"
                    outcomes.append(LeaseOutcome(Outcome.SKIPPED, reason, lease=lease))
        return outcomes
