"""Scrapy's downloader and HTTP handler, fitted to our pacing and limits."""

from functools import partial
from typing import TypeVar

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from crawler.engine import internals
from crawler.engine.components import extension
from crawler.extensions.interruption import Interruption
from crawler.extensions.job import Job

T = TypeVar("T")


class UnpacedDownloader(Downloader):
    """Has no slots or queues, since a request has waited for its turn in the middlewares."""

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        def done(result: T) -> T:
            # Only as the result is handed on, or the engine could find itself idle in between.
            self.active.remove(request)
            return result

        self.active.add(request)
        return deferred_from_coro(self.middleware.download_async(self._send, request)).addBoth(done)

    async def _send(self, request: Request) -> Response:
        tell = partial(self.signals.send_catch_log, request=request, spider=self.crawler.spider)
        tell(signals.request_reached_downloader)
        try:
            response = await self.handlers.download_request_async(request)
            tell(signals.response_downloaded, response=response)
            return response
        finally:
            tell(signals.request_left_downloader)


class GuardedHandler(HTTP11DownloadHandler):
    """Checks the address of each connection, and drops its downloads when the crawl pauses."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._interruption = extension(crawler, Interruption)
        if job := crawler.get_extension(Job):
            internals.check_connections(self, job.guard.check)

    async def download_request(self, request: Request) -> Response:
        with self._interruption.allowed():
            return await super().download_request(request)
