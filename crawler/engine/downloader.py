"""Scrapy's downloader and HTTP handler, fitted to the frontier's pacing and limits."""

import resource
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawler.engine import internals
from crawler.engine.addresses import AddressGuard
from crawler.engine.components import extension
from crawler.engine.failures import PutBack, classify, failure_of_status
from crawler.engine.frontier.rows import REQUEST
from crawler.engine.interruption import Interruption
from crawler.engine.lease import Again, Lease, leases_of, record
from crawler.storage.outcomes import Outcome

Downloaded = Response | Request | Failure

MAX_IDLE_CONNECTIONS = 256
# For one header. Twisted stops at 16 KiB, and browsers at about this.
MAX_HEADER_BYTES = 256 * 1024


class UnpacedDownloader(Downloader):
    """Has no slots or queues, since a request has waited for its host in the scheduler."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._interruption = extension(crawler, Interruption)
        # For the scheduler: the leased request that each of these is to replace.
        self.replacements: WeakKeyDictionary[Request, Request] = WeakKeyDictionary()

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        self.active.add(request)
        downloading = deferred_from_coro(self.middleware.download_async(self._send, request))
        return downloading.addBoth(self._done, request)

    def _done(self, result: Downloaded, request: Request) -> Downloaded:
        # Only as the result is handed on, or the engine could find itself idle in between.
        self.active.remove(request)
        if not (leases := leases_of(request)):
            return result
        for lease in leases:
            _note_outcome(lease, request, result)
        if isinstance(result, Failure) and isinstance(result.value, PutBack):
            result = request
        if isinstance(result, Request):
            self.replacements[result] = request
        return result

    async def _send(self, request: Request) -> Response:
        tell = partial(self.signals.send_catch_log, request=request, spider=self.crawler.spider)
        tell(signals.request_reached_downloader)
        try:
            with self._interruption.allowed_for(request):
                response = await self.handlers.download_request_async(request)
            tell(signals.response_downloaded, response=response)
            return response
        finally:
            tell(signals.request_left_downloader)


def _note_outcome(lease: Lease, request: Request, result: Downloaded) -> None:
    """The outcome as far as the download goes. A callback or an errback may know better."""
    if isinstance(result, Request):
        # Stands if the new request never reaches the scheduler, as when it is offsite.
        lease.set_outcome(Outcome.SKIPPED, f"replaced by {result.url}, which was filtered out")
        return
    if isinstance(result, Response):
        failure = failure_of_status(result.status)
    else:
        assert result.value is not None
        failure = classify(result.value, request)
    if not failure:
        lease.set_outcome(Outcome.OK)
        return
    # An ordinary request gets here only when Scrapy's retry middleware has given up on it.
    is_final = failure.outcome is Again.RETRY and lease.row.kind == REQUEST
    outcome = Outcome.FAILED if is_final else failure.outcome
    record(request, replace(failure.as_outcome(), outcome=outcome, lease=lease))


class GuardedHandler(HTTP11DownloadHandler):
    """Checks the address that each connection has really reached, and keeps few of them idle."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        share = open_files // 4 if open_files > 0 else MAX_IDLE_CONNECTIONS
        internals.limit_idle_connections(self, min(share, MAX_IDLE_CONNECTIONS))
        internals.allow_sloppy_headers(self, MAX_HEADER_BYTES)
        if guard := crawler.get_extension(AddressGuard):
            internals.check_connections(self, guard.check)
