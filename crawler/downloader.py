"""Scrapy's downloader and HTTP handler, fitted to our pacing and limits."""

from scrapy import Request, signals
from scrapy.core.downloader import Downloader
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler import internals
from crawler.components import extension
from crawler.extensions.interruption import Interruption
from crawler.extensions.job import Job


class UnpacedDownloader(Downloader):
    """Sends a request at once, since it has waited for its turn already."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        crawler.signals.connect(self._open_slot, signals.request_reached_downloader)

    def _open_slot(self, request: Request) -> None:
        slot = self.slots[request.meta[self.DOWNLOAD_SLOT]]
        slot.delay, slot.concurrency = 0, max(slot.concurrency, 1)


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
