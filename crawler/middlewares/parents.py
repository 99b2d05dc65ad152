"""Ties each new request to the one whose callback yielded it."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.engine.job import require_job
from crawler.engine.lease import PARENT, leases_of


class ParentMiddleware:
    """The scheduler then commits a request's children together with its acknowledgement."""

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
