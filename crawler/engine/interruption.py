"""Lets a crawl pause within seconds, however slow its downloads or processors are."""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler

from crawler.engine import internals
from crawler.engine.failures import Postponed
from crawler.engine.lease import leases_of

# What is in hand gets this long to finish, so that little is fetched twice.
GRACE_SECONDS = 1.2


def is_interruptible(request: Request) -> bool:
    """Not so a download that a callback or a pipeline awaits, whose item would go on without it."""
    meta = request.meta
    return bool(leases_of(request) or meta.get("is_robots_txt") or meta.get("is_interruptible"))


class Interruption:
    """Cancels what is waiting within `allowed`, a moment after the crawl begins to stop."""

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
            await asyncio.sleep(0.1)
        await asyncio.sleep(GRACE_SECONDS)
        self._interrupted = True
        for task in self._waiting:
            task.cancel()
