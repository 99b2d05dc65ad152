"""The gate: no request passes before its host is due."""

import asyncio
import time
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.engine.downloader import Interruption, is_interruptible
from crawler.engine.failures import Postponed
from crawler.engine.job import extension
from crawler.engine.lease import leases_of
from crawler.engine.politeness import Politeness

# A row that must wait longer goes back to the scheduler, so that it holds up no other host.
LONGEST_WAIT_SECONDS = 0.5


class PaceMiddleware:
    """The scheduler sends requests when they are about due; another worker may still be first."""

    def __init__(self, politeness: Politeness, interruption: Interruption) -> None:
        self._politeness, self._interruption = politeness, interruption

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(extension(crawler, Politeness), extension(crawler, Interruption))

    async def process_request(self, request: Request) -> None:
        if not request.url.startswith("http"):
            return
        request.meta.pop("sent_at", None)
        is_witness = request.meta.get("is_witness")
        while not (self._interruption.stopping and (is_witness or is_interruptible(request))):
            host = self._politeness.host(request.url)
            closed = self._politeness.closed_for()
            if not closed and (sent_at := self._politeness.hosts.acquire(host)):
                request.meta.update(sent_at=sent_at, acquired_host=host)
                return
            wait = closed or host.wait
            if wait > LONGEST_WAIT_SECONDS and leases_of(request):
                break
            # After a pause, it would tell nothing of the refusal that it was to explain.
            if is_witness and (closed or host.paused_until > time.time()):
                break
            await asyncio.sleep(min(wait, 0.2))
        raise Postponed

    def process_response(self, request: Request, response: Response) -> Response:
        self._release(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._release(request)

    def _release(self, request: Request) -> None:
        if host := request.meta.pop("acquired_host", None):
            self._politeness.hosts.release(host)
