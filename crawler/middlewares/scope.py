"""The depth and domain middleware: turns a spider's requests into frontier rows."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.catalog.results import Outlink
from crawler.engine.components import extension
from crawler.extensions.job import Job
from crawler.scope.base import Scope

# A huge list must not hold up the downloads.
REQUESTS_BETWEEN_BREAKS = 200


class ScopeMiddleware:
    """Requests end here. Their rows are committed with the page that they came from.

    Those that are out of scope or too deep get a row too, which says why.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(extension(crawler, Job).spider.scope)

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        requests = 0
        async for output in result:
            if not isinstance(output, Request):
                yield output
                continue
            parent = output.meta.get("parent") or response.meta["tasks"][0]
            lead = output.meta.get("lead") or Outlink(output.url)
            if lead.url != output.url:
                lead = lead._replace(url=output.url)
            parent.children += self._scope.place(lead, parent.row)
            if (requests := requests + 1) % REQUESTS_BETWEEN_BREAKS == 0:
                await asyncio.sleep(0)
