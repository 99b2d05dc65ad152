"""Runs a site's links through CRAWL_FILTERS, `include` and `exclude`."""

from collections.abc import AsyncIterator
from functools import lru_cache
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawler.catalog.results import Kind
from crawler.engine import signals
from crawler.engine.components import extension
from crawler.engine.job import Job
from crawler.engine.lease import Lease, leases_of
from crawler.filters import FilterChain
from crawler.middlewares.scope import ScopeMiddleware
from crawler.spiders.codec import PageCodec, outlink_of
from crawler.storage.outcomes import Outcome


class FilterMiddleware:
    """A rejected link gets an outcome, and so does the old form of a rewritten one."""

    def __init__(self, crawler: Crawler, job: Job, filters: FilterChain) -> None:
        assert isinstance(job.plan.codec, PageCodec)
        self._crawler, self._job, self._codec = crawler, job, job.plan.codec
        self._filter = lru_cache(maxsize=4096)(filters.apply)
        crawler.signals.connect(self._skip_rejected, signals.leases_received)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (filters := getattr(crawler.spider, "url_filters", None)):
            raise NotConfigured
        return cls(crawler, extension(crawler, Job), filters)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in start:
            if (output := self._filtered(output, None)) is not None:
                yield output

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        parent = next(iter(leases_of(response.request)), None)
        async for output in result:
            if (output := self._filtered(output, parent)) is not None:
                yield output

    def _filtered(self, output: Any, parent: Lease | None) -> Any:
        if not isinstance(output, Request) or not self._codec.is_for_a_page(output):
            return output
        outlink = outlink_of(output)
        if outlink.kind == Kind.SITEMAP:
            return output
        url, rewritten_by, rejected_by, reason = self._filter(output.url)
        # The user chose the seeds, so filters may tidy them but not turn them down.
        if rejected_by and parent and parent.row.depth + outlink.step:
            self._skip(output, parent, f"{rejected_by}: {reason}")
            return None
        if not rewritten_by:
            return output
        if output.url.partition("#")[0] != url:
            self._skip(output, parent, f"{rewritten_by}: rewritten")
        rewritten, scope = (
            output.replace(url=url),
            self._crawler.get_spider_middleware(ScopeMiddleware),
        )
        return rewritten if not scope or scope.admits(rewritten, parent) else None

    def _skip(self, request: Request, parent: Lease | None, reason: str) -> None:
        rows = parent.children if parent else self._job.pending.added
        rows.append(self._codec.skipped(request, parent.row if parent else None, reason))

    def _skip_rejected(self, leases: list[Lease]) -> None:
        """The filters may have changed since these were queued."""
        for lease in leases:
            if lease.row.kind == Kind.PAGE and lease.row.depth:
                _, _, rejected_by, reason = self._filter(lease.row.key)
                if rejected_by:
                    lease.set_outcome(Outcome.SKIPPED, f"{rejected_by}: {reason}")
