"""Lets no request go out before its host is due."""

import asyncio
import time
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.engine.codec import is_rerouted
from crawler.engine.downloader import Interruption, is_interruptible
from crawler.engine.failures import Postponed
from crawler.engine.job import extension
from crawler.engine.lease import leases_of
from crawler.engine.politeness.extension import Politeness
from crawler.engine.politeness.hosts import Host

# A row that must wait longer goes back to the scheduler, so that it holds up no other host.
LONGEST_WAIT_SECONDS = 0.5
POLL_SECONDS = 0.2


class PaceMiddleware:
    """Claims a request's turn. The scheduler sends it when due, but another may be first."""

    def __init__(self, politeness: Politeness, interruption: Interruption) -> None:
        self._politeness = politeness
        self._interruption = interruption
        self._in_flight: dict[Request, Host] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(extension(crawler, Politeness), extension(crawler, Interruption))

    async def process_request(self, request: Request) -> None:
        if not request.url.startswith("http"):
            return
        request.meta.pop("sent_at", None)
        is_probe = request.meta.get("is_probe")
        while not (self._interruption.stopping and (is_probe or is_interruptible(request))):
            host = self._politeness.host_for(request)
            closed = self._politeness.closed_for()
            sent_at = None if closed else self._politeness.hosts.acquire(host)
            if sent_at:
                request.meta["sent_at"] = sent_at
                self._in_flight[request] = host
                return
            wait = closed or host.wait
            # The scheduler would not know what a rerouted request is waiting for.
            if wait > LONGEST_WAIT_SECONDS and leases_of(request) and not is_rerouted(request):
                break
            # After a pause, a probe would tell nothing of the refusal that it was to explain.
            if is_probe and (closed or host.paused_until > time.time()):
                break
            await asyncio.sleep(min(wait, POLL_SECONDS))
        raise Postponed

    def process_response(self, request: Request, response: Response) -> Response:
        self._release(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._release(request)

    def _release(self, request: Request) -> None:
        if host := self._in_flight.pop(request, None):
            self._politeness.hosts.release(host)
