"""Scrapy's downloader with no queue of its own, and the interruption of downloads at a stop."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Self
from weakref import WeakKeyDictionary

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawler.engine import internals
from crawler.engine.codec import HostSlot, download_slot_of
from crawler.engine.failures import Postponed, PutBack, classify, failure_of_status
from crawler.engine.job import extension
from crawler.engine.lease import Again, LeaseOutcome, is_ordinary, leases_of, record
from crawler.storage.outcomes import Outcome

Downloaded = Response | Request | Failure

# At a stop, what is in hand gets this long to finish, so that little is fetched twice.
GRACE_SECONDS = 1.2
POLL_SECONDS = 0.1


class UnpacedDownloader(Downloader):
    """Sends a request at once, since it has waited for its host in the scheduler."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._interruption = extension(crawler, Interruption)
        # For the scheduler: the leased request that each of these is to replace.
        self.replacements: WeakKeyDictionary[Request, Request] = WeakKeyDictionary()
        self.last_done_at = -math.inf  # on the monotonic clock

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        self.active.add(request)
        downloading = deferred_from_coro(self.middleware.download_async(self._send, request))
        return downloading.addBoth(self._done, request)

    async def _send(self, request: Request) -> Response:
        if is_ordinary(request) and not download_slot_of(request):
            request.meta.pop("download_slot", None)
            request.meta["download_slot"] = HostSlot(self.get_slot_key(request))
        tell = partial(self.signals.send_catch_log, request=request, spider=self.crawler.spider)
        tell(signals.request_reached_downloader)
        try:
            with self._interruption.allowed_for(request):
                response = await self.handlers.download_request_async(request)
            tell(signals.response_downloaded, response=response)
            return response
        finally:
            tell(signals.request_left_downloader)

    def _done(self, result: Downloaded, request: Request) -> Downloaded:
        # Only as the result is handed on, or the engine could find itself idle in between.
        self.active.remove(request)
        self.last_done_at = time.monotonic()
        if not leases_of(request):
            return result
        record(request, _outcome_of(request, result))
        if isinstance(result, Failure) and isinstance(result.value, PutBack):
            result = request
        if isinstance(result, Request):
            self.replacements[result] = request
        return result


def _outcome_of(request: Request, result: Downloaded) -> LeaseOutcome:
    """Return the outcome as far as the download goes. A callback or an errback may know better."""
    if isinstance(result, Request):
        # Stands if the new request never reaches the scheduler, as when it is offsite.
        return LeaseOutcome(Outcome.SKIPPED, f"replaced by {result.url}, which was filtered out")
    if isinstance(result, Response):
        failure = failure_of_status(result.status)
    else:
        assert result.value is not None
        failure = classify(result.value, request)
    if not failure:
        return LeaseOutcome(Outcome.OK)
    # An ordinary request gets here only when Scrapy's retry middleware has given up on it.
    if failure.outcome is Again.RETRY and is_ordinary(request):
        return replace(failure.as_outcome(), outcome=Outcome.FAILED)
    return failure.as_outcome()


class Interruption:
    """Lets a crawl pause within seconds, by cancelling what waits inside `allowed`."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._waiting: set[asyncio.Task[Any]] = set()
        self._interrupted = False
        self._watcher: asyncio.Future[None] | None = None
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @property
    def stopping(self) -> bool:
        return self._interrupted or internals.is_closing(self._crawler.engine)

    def allowed_for(self, request: Request) -> AbstractContextManager[None]:
        return self.allowed() if is_interruptible(request) else nullcontext()

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """Raise `Postponed` from the awaits within, if the crawl is pausing."""
        task = asyncio.current_task()
        if self._interrupted or not task:
            raise Postponed
        self._waiting.add(task)
        try:
            yield
        except asyncio.CancelledError:
            if not self._interrupted:
                raise
            task.uncancel()
            raise Postponed from None
        finally:
            self._waiting.discard(task)

    def _opened(self) -> None:
        self._watcher = asyncio.ensure_future(self._watch())

    def _closed(self) -> None:
        self._interrupted = True
        if self._watcher:
            self._watcher.cancel()

    async def _watch(self) -> None:
        while not self.stopping:
            await asyncio.sleep(POLL_SECONDS)
        await asyncio.sleep(GRACE_SECONDS)
        self._interrupted = True
        for task in self._waiting:
            task.cancel()


def is_interruptible(request: Request) -> bool:
    """Say whether a stop may cancel a download. An item would go on without one that it awaits."""
    meta = request.meta
    return bool(leases_of(request) or meta.get("is_robots_txt") or meta.get("is_interruptible"))
