"""The gate: no request passes before its host's turn."""

import asyncio
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.engine.components import extension
from crawler.engine.failures import Postponed
from crawler.extensions.interruption import Interruption
from crawler.extensions.politeness import Politeness

# A row that must wait longer goes back to the scheduler, so that it takes up no download slot.
LONGEST_WAIT_SECONDS = 0.5


class TurnMiddleware:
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
        while not self._interruption.stopping:
            host = self._politeness.host(request.url)
            closed = self._politeness.closed_for()
            if not closed and (sent_at := self._politeness.hosts.take_turn(host)):
                request.meta.update(sent_at=sent_at, turn=host)
                return
            wait = closed or host.wait
            if wait > LONGEST_WAIT_SECONDS and "tasks" in request.meta:
                break
            await asyncio.sleep(min(wait, 0.2))
        raise Postponed

    def process_response(self, request: Request, response: Response) -> Response:
        self._end_turn(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._end_turn(request)

    def _end_turn(self, request: Request) -> None:
        if host := request.meta.pop("turn", None):
            self._politeness.hosts.end_turn(host)
