"""The middlewares that tell the engine what becomes of a leased request."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.engine.failures import RequestFailed
from crawler.engine.job import Job, extension, require_job
from crawler.engine.lease import PARENT, LeaseOutcome, leases_of, record


class ParentMiddleware:
    """Ties each new request to the lease whose callback yielded it, to be committed with it."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        return cls()

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        leases = leases_of(response.request)
        async for output in result:
            if leases and isinstance(output, Request):
                output.meta.setdefault(PARENT, leases[0])
            yield output


class OutcomeMiddleware:
    """Records each `LeaseOutcome` that a callback yields, and a `RequestFailed` that it raises."""

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        async for output in result:
            if isinstance(output, LeaseOutcome):
                record(response.request, output)
            else:
                yield output

    def process_spider_exception(
        self, response: Response, exception: Exception
    ) -> list[Any] | None:
        if not isinstance(exception, RequestFailed) or not leases_of(response.request):
            return None
        record(response.request, exception.as_outcome())
        return []


class CrashCountMiddleware:
    """Adds to a suspect's crash count just before it is sent, so start-up crashes don't count."""

    def __init__(self, job: Job) -> None:
        self._job = job

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(extension(crawler, Job))

    async def process_request(self, request: Request) -> None:
        for lease in leases_of(request):
            if lease.is_suspect:
                await self._job.count_crash(lease.row)
