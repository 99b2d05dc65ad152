"""Keeps the search index and the ranks near a long crawl, so that no reader has a backlog."""

import asyncio
import logging
import math
import time
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from crawler.engine.job import require_job
from crawler.errors import CrawlerError
from crawler.search import derived
from crawler.storage import Storage
from crawler.workers import Pool

logger = logging.getLogger(__name__)

LEAST_INTERVAL_SECONDS = 120.0


class Indexing:
    """Indexes in a process of its own, every two minutes or more."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._pool: Pool | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        indexing = cls(Storage.from_settings(crawler.settings))
        crawler.signals.connect(indexing.opened, signals.spider_opened)
        crawler.signals.connect(indexing.closed, signals.spider_closed)
        return indexing

    def opened(self) -> None:
        self._task = asyncio.ensure_future(self._index_now_and_then())

    def closed(self) -> None:
        self._task.cancel()
        if self._pool:
            self._pool.close()

    async def _index_now_and_then(self) -> None:
        cost = 0.0
        while True:
            # At most a tenth of one core, in a process of its own that a pause can simply kill.
            await asyncio.sleep(max(LEAST_INTERVAL_SECONDS, 10 * cost))
            self._pool = self._pool or Pool(1, math.inf, [])
            started = time.monotonic()
            try:
                await self._pool.run(derived.refresh_storage, self._storage)
            except CrawlerError as error:
                logger.info("Indexing is put off: %s", error)
            cost = time.monotonic() - started
