"""The depth and domain middleware."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawler.catalog.results import Kind
from crawler.engine import signals
from crawler.engine.components import extension
from crawler.engine.job import Job
from crawler.engine.lease import PARENT, Lease, leases_of
from crawler.spiders.codec import PageCodec, outlink_of
from crawler.spiders.components import is_extended
from crawler.spiders.scope import BLOCKED
from crawler.storage.outcomes import Outcome


class ScopeMiddleware:
    """Keeps a crawl within DEPTH_LIMIT and its domains. What it turns away gets an outcome.

    A request that is too deep is stored all the same, so that a higher limit can queue it.
    """

    def __init__(self, crawler: Crawler, job: Job) -> None:
        assert isinstance(job.plan.codec, PageCodec)
        self._job, self._codec, self._scope = job, job.plan.codec, job.plan.codec.scope
        self._stats = crawler.stats
        job.depth_limit = crawler.settings.getint("DEPTH_LIMIT")
        crawler.signals.connect(self._skip_blocked, signals.leases_received)
        if is_extended(crawler):
            crawler.signals.connect(self._check_redirect, scrapy_signals.request_scheduled)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, extension(crawler, Job))

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in start:
            if not isinstance(output, Request) or self.admits(output, None):
                yield output

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        lease = next(iter(leases_of(response.request)), None)
        async for output in result:
            if not isinstance(output, Request) or self.admits(output, lease):
                yield output

    def admits(self, request: Request, lease: Lease | None) -> bool:
        meta = request.meta
        parent: Lease | None = meta.get(PARENT, lease)
        outlink = outlink_of(request)
        depth = meta["depth"] = parent.row.depth + outlink.step if parent else 0
        refusal = self._scope.refusal(request.url, depth, parent.row if parent else None)
        if not refusal:
            return True
        # A site may keep its sitemaps anywhere.
        if refusal != BLOCKED and (outlink.kind == Kind.SITEMAP or _may_leave(request)):
            return True
        self._stats.inc_value("offsite/filtered")
        rows = parent.children if parent else self._job.pending.added
        rows.append(self._codec.skipped(request, parent.row if parent else None, refusal))
        return False

    def _check_redirect(self, request: Request) -> None:
        """An ordinary request's redirect comes from Scrapy's middleware, not from a callback."""
        is_checked = "redirect_times" in request.meta and not _may_leave(request)
        if is_checked and (refusal := self._scope.refusal(request.url, 1, None)):
            raise IgnoreRequest(refusal)

    def _skip_blocked(self, leases: list[Lease]) -> None:
        """BLOCKED_DOMAINS may have grown since these were queued."""
        for lease in leases:
            if self._scope.is_blocked(self._codec.origin_of(lease.row.slot)):
                lease.set_outcome(Outcome.SKIPPED, BLOCKED)


def _may_leave(request: Request) -> bool:
    """As with Scrapy's own offsite middleware, a request can ask to be let through."""
    return request.dont_filter or bool(request.meta.get("allow_offsite"))
