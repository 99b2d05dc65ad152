"""A crawl's job: opens its storage, runs the ledger in a thread, and knows how it ended."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self, TypeVar

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.config import options
from crawler.engine import signals
from crawler.engine.addresses import AddressGuard
from crawler.engine.commits import Delivery, Handover, Order
from crawler.engine.committer import Ledger
from crawler.engine.components import turn_off_replaced
from crawler.engine.failures import Postponed
from crawler.engine.frontier.passes import JobSpec
from crawler.engine.frontier.rows import Row
from crawler.engine.lease import RetryPolicy
from crawler.errors import CrawlerError, StorageUnavailable
from crawler.items import Record
from crawler.jobs import stats as tally
from crawler.spiders.base import FrontierSpider
from crawler.storage import Storage
from crawler.storage.raw import open_raw_store

T = TypeVar("T")
logger = logging.getLogger(__name__)

# Downloads wait when this many finished pages have yet to be committed.
MAX_UNCOMMITTED = 256


def has_job(crawler: Crawler) -> bool:
    """False for other people's spiders, and in `shell`, `fetch` and `parse`."""
    enabled = crawler.settings.getbool("FRONTIER_ENABLED", True)
    return enabled and isinstance(crawler.spider, FrontierSpider)


def require_job(crawler: Crawler) -> None:
    if not has_job(crawler):
        raise NotConfigured


class Job:
    def __init__(self, crawler: Crawler, spider: FrontierSpider) -> None:
        settings = crawler.settings
        self._crawler, self.spider = crawler, spider
        allowed = options.hosts(settings, "ALLOWED_PRIVATE_HOSTS")
        self.guard = AddressGuard([*allowed, *spider.scope.named_hosts()])
        self._patience = options.duration(settings, "OUTAGE_TIMEOUT")
        self.storage = Storage.from_settings(settings)
        digest = spider.job_digest()
        location = self.storage.job_location(f"{spider.name}-{digest}", settings["JOBDIR"])
        settings.set("JOBDIR", str(self.storage.data_dir / location), priority="cmdline")
        arguments = {"seeds": spider.seed_urls[:3], "seed_count": len(spider.seed_urls)}
        self._ledger = Ledger(
            self.storage,
            open_raw_store(settings),
            JobSpec(
                *(spider.name, arguments | spider.job_arguments, digest, location),
                *(settings.getint("DEPTH_LIMIT"), spider.github_url),
            ),
            spider.seed_rows(),
            RetryPolicy(
                settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else -1,
                options.duration(settings, "RETRY_DELAY"),
            ),
        )
        self.current = self._ledger.current
        self._thread = ThreadPoolExecutor(1, "ledger")
        self.handover, self._committing = Handover(), Handover()
        self.outage: tuple[str, float] | None = None
        self.error: CrawlerError | None = None
        self.tally: tally.JobStats | None = None
        self._stopping: asyncio.Future[None] | None = None
        crawler.signals.send_catch_log(signals.job_opened, seed_lanes=self._ledger.seed_lanes())
        crawler.signals.connect(self._callback_failed, scrapy_signals.spider_error)
        crawler.signals.connect(self._pipeline_failed, scrapy_signals.item_error)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        assert isinstance(crawler.spider, FrontierSpider)
        turn_off_replaced(crawler.settings)
        return cls(crawler, crawler.spider)

    @property
    def progress(self) -> tuple[int, int]:
        return self._ledger.progress

    def keeps_up(self) -> bool:
        return not self.outage and len(self.handover.finished) < MAX_UNCOMMITTED

    async def round(self, order: Order) -> Delivery | None:
        """None while storage is out of reach. What was handed over is kept for the next try."""
        try:
            delivery = await self._in_thread(self._ledger.round, self._take_handover(), order)
        except StorageUnavailable as error:
            self.outage = str(error), self.outage[1] if self.outage else time.monotonic()
            if time.monotonic() - self.outage[1] >= self._patience:
                raise
            return None
        self.outage = None
        return delivery

    async def lease(self, order: Order) -> Delivery | None:
        """A round that leaves the handover for the next."""
        with suppress(StorageUnavailable):
            if not self.outage:
                return await self._in_thread(self._ledger.round, Handover(), order)
        return None

    async def charge(self, row: Row) -> None:
        try:
            await self._in_thread(self._ledger.queue.charge, row)
        except CrawlerError:
            raise Postponed from None

    async def leave(self) -> None:
        try:
            self.tally, problem = await self._in_thread(self._ledger.leave, self._take_handover())
            if problem:
                self.error = self.error or CrawlerError(f"No seed could be read. {problem}")
        except Exception as error:
            self._record(error)
        finally:
            self._ledger.close()

    def stop(self, reason: str) -> None:
        if not self._stopping:
            closing = self._crawler.engine.close_spider_async(reason=reason)
            self._stopping = asyncio.ensure_future(closing)

    def fail(self, error: Exception) -> None:
        self._record(error)
        self.stop("failed")

    def _record(self, error: Exception) -> None:
        if not isinstance(error, CrawlerError):
            logger.error("Unexpected error", exc_info=error)
            error = CrawlerError(f"The crawl stopped on an unexpected error: {error!r}")
        self.error = self.error or error

    def _take_handover(self) -> Handover:
        self._committing.extend(self.handover)
        self.handover = Handover()
        return self._committing

    async def _in_thread(self, function: Callable[..., T], *args: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *args)

    def _callback_failed(self, failure: Failure, response: Response | Failure) -> None:
        request = getattr(response, "request", None)
        for task in request.meta.get("tasks", ()) if request else ():
            task.discard("failed", f"error in the spider: {failure.value!r}")

    def _pipeline_failed(self, failure: Failure, item: Any) -> None:
        if isinstance(item, Record) and not item._task.content:
            item._task.settle("failed", f"error in an item pipeline: {failure.value!r}")
