"""The depth and domain middleware: turns a spider's requests into frontier rows."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.catalog.results import Lead
from crawler.components import extension
from crawler.extensions.job import Job
from crawler.scope.base import Scope


class ScopeMiddleware:
    """Rows that are out of scope or too deep go to the frontier too, to say why."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(extension(crawler, Job).spider.scope)

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        async for output in result:
            if not isinstance(output, Request) or self._admit(output, response):
                yield output

    def _admit(self, request: Request, response: Response) -> bool:
        meta = request.meta
        parent = meta.setdefault("parent", response.meta["tasks"][0])
        lead = meta.get("lead") or Lead(request.url)
        if lead.url != request.url:
            lead = lead._replace(url=request.url)
        *rewritten, meta["row"] = self._scope.place(lead, parent.row)
        parent.children += rewritten
        if meta["row"].refusal:
            parent.children.append(meta["row"])
        return not meta["row"].refusal
