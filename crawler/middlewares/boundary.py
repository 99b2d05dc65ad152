"""The last check of scope before any request, be it a retry, a redirect or for robots.txt."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.error import DNSLookupError

from crawler.engine.components import extension
from crawler.engine.failures import Skipped
from crawler.extensions.interruption import Interruption
from crawler.extensions.job import Job
from crawler.urls.origins import hostname_of


class BoundaryMiddleware:
    def __init__(self, job: Job, interruption: Interruption) -> None:
        self._scope, self._guard, self._interruption = job.spider.scope, job.guard, interruption

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(extension(crawler, Job), extension(crawler, Interruption))

    async def process_request(self, request: Request) -> None:
        if not request.url.startswith(("http://", "https://")):
            raise Skipped("not http or https")
        for task in request.meta.get("tasks", ()):
            if refusal := self._scope.refusal(task.row):
                raise Skipped(refusal)
        hostname = hostname_of(request.url)
        # Looked up here, so that a private address gets no connection, by proxy or not.
        # The download handler then checks the address that it really reached.
        if not self._guard.trusts(hostname) and (address := await self._address_of(hostname)):
            self._guard.check(hostname, address)

    async def _address_of(self, hostname: str) -> str | None:
        from twisted.internet import reactor

        with suppress(ValueError):
            return str(ip_address(hostname))
        if f".{hostname}".endswith(".localhost"):
            return "127.0.0.1"
        # A name that we can't resolve fails when downloaded, unless a proxy can resolve it.
        with suppress(DNSLookupError, ValueError), self._interruption.allowed():
            lookup = reactor.resolve(hostname)  # type: ignore[arg-type]
            return str(await maybe_deferred_to_future(lookup))
        return None
