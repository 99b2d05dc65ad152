"""A crawl's job: opens its frontier, runs the committer in a thread, and knows how it ended."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings

from crawler.config import options
from crawler.engine import internals, signals
from crawler.engine.codec import InMemoryCodec, RequestCodec
from crawler.engine.committer import Committer, Delivery, Demand, Pending, Store
from crawler.engine.failures import Postponed
from crawler.engine.frontier import NewRow, Row
from crawler.engine.lease import Lease, RetryPolicy
from crawler.errors import CrawlerError, StorageUnavailable
from crawler.storage import Storage
from crawler.storage.locations import POSTGRES_SCHEMES
from crawler.urls.origins import hostname_of

T = TypeVar("T")

Components = Mapping[str, Mapping[str, object]]


def register(settings: BaseSettings, components: Components) -> None:
    """Add to Scrapy's own `*_BASE` settings, so that a user's dict adds to ours. None removes."""
    for name, entries in components.items():
        base = settings[f"{name}_BASE"]
        for key, value in entries.items():
            # A spider registers before the add-on does, and what it has turned off stays off.
            if key not in base or base[key] is not None:
                base.set(key, value, priority=base.getpriority(key) or "default")


def extension(crawler: Crawler, kind: type[T]) -> T:
    """An extension that the caller is of no use without, so its absence turns the caller off."""
    if (found := crawler.get_extension(kind)) is None:
        raise NotConfigured
    return found


logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobPlan:
    """A spider with a `plan_job()` method makes its own. `default_plan` serves any other."""

    # None keeps the job in memory.
    storage: Storage | None
    location: str
    # Stands for all that makes this job another job.
    digest: str
    codec: RequestCodec
    store: Store = field(default_factory=Store)
    # Hosts that the user named, which may be private addresses.
    trusted_hosts: Collection[str] = ()
    # Rows past this depth are skipped until it is raised. 0 is no limit.
    depth_limit: int = 0
    # Whether what parses the responses has room for one more, given how many requests are
    # active and whether one has just been handed out.
    has_room: Callable[[int, bool], bool] = lambda active, is_in_a_run: True


def default_plan(crawler: Crawler) -> JobPlan:
    settings, spider = crawler.settings, crawler.spider
    assert spider
    domains = filter(None, getattr(spider, "allowed_domains", None) or ())
    trusted = {*domains, *map(hostname_of, spider.start_urls)}
    url, location = str(settings.get("DATABASE_URL") or ""), "."
    if url.startswith(POSTGRES_SCHEMES):
        storage = Storage(Path(), url)
        location = f"{settings['BOT_NAME']}/{settings['JOB_NAME'] or spider.name}"
    elif settings["JOBDIR"]:
        storage = Storage(Path(settings["JOBDIR"]).expanduser())
    else:
        return JobPlan(None, location, spider.name, InMemoryCodec(crawler), trusted_hosts=trusted)
    if url and not storage.database_url:
        # Projects often have a setting of this name for their own pipelines.
        logger.warning("DATABASE_URL is not postgresql://, so the job is kept in JOBDIR.")
    return JobPlan(storage, location, spider.name, RequestCodec(crawler), trusted_hosts=trusted)


def holds_scrapys_own_job(jobdir: str) -> bool:
    folder = Path(jobdir).expanduser()
    return (folder / "requests.seen").exists() and not (folder / "frontier.db").exists()


# Downloads wait when this many finished requests have yet to be committed.
MAX_UNCOMMITTED = 256


def has_job(crawler: Crawler) -> bool:
    """False in `shell`, `fetch`, `view` and `parse`; see the add-on."""
    return crawler.settings.getbool("FRONTIER_ENABLED", True)


def require_job(crawler: Crawler) -> None:
    if not has_job(crawler):
        raise NotConfigured


class Job:
    """The extension through which the other components reach the frontier."""

    def __init__(self, crawler: Crawler, plan: JobPlan) -> None:
        settings = crawler.settings
        self._crawler, self.plan = crawler, plan
        self._patience = options.duration(settings, "OUTAGE_TIMEOUT")
        retries = RetryPolicy(
            times=settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else -1,
            first_delay=options.duration(settings, "RETRY_DELAY"),
        )
        self.committer = Committer(plan, retries)
        self.current = self.committer.current
        plan.codec.pass_id = self.current.id
        self.state = self.committer.read_state()
        self._thread = ThreadPoolExecutor(1, "committer")
        self.pending, self._committing = Pending(), Pending()
        # Rows past this depth are skipped until it is raised. 0 is no limit.
        self.depth_limit = plan.depth_limit
        # Whether what parses the responses has room for one more, given how many requests are
        # active and whether one has just been handed out.
        self.has_room: Callable[[int, bool], bool] = plan.has_room
        # While storage is out of reach: why, and since when.
        self.outage: tuple[str, float] | None = None
        self.error: CrawlerError | None = None
        self._stopping: asyncio.Future[None] | None = None
        crawler.signals.connect(self._raise_error, scrapy_signals.engine_stopped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        plan_job = getattr(crawler.spider, "plan_job", None)
        return cls(crawler, plan_job() if plan_job else default_plan(crawler))

    def add(self, row: NewRow, parent: Lease | None) -> None:
        """Queue a row: in the transaction that acknowledges `parent`, or else in the next."""
        rows = parent.children if parent else self.pending.added
        rows.append(row)

    def remember(self, name: str, value: str) -> None:
        """Keep a value through a kill, from the next commit on."""
        if self.state.get(name) != value:
            self.state[name] = self.pending.state[name] = value

    def keeps_up(self) -> bool:
        return not (self.outage or self.error) and len(self.pending.finished) < MAX_UNCOMMITTED

    async def start(self) -> None:
        await self._in_thread(self.committer.limit_depth, self.depth_limit)

    async def commit(self, demand: Demand) -> Delivery | None:
        """None while storage is out of reach. What is pending is kept for the next try."""
        try:
            delivery = await self._in_thread(self.committer.commit, self._take_pending(), demand)
        except StorageUnavailable as error:
            self.outage = str(error), self.outage[1] if self.outage else time.monotonic()
            if time.monotonic() - self.outage[1] >= self._patience:
                raise
            return None
        self.outage = None
        return self._with_state_taken_in(delivery)

    async def lease(self, demand: Demand) -> Delivery | None:
        """More rows, ahead of a commit that will take long."""
        with suppress(StorageUnavailable):
            if not self.outage:
                delivery = await self._in_thread(self.committer.commit, Pending(), demand)
                return self._with_state_taken_in(delivery)
        return None

    async def charge(self, row: Row) -> None:
        try:
            await self._in_thread(self.committer.queue.charge, row)
        except CrawlerError:
            raise Postponed from None

    async def leave(self, *, ran_out: bool) -> None:
        self._crawler.signals.send_catch_log(signals.commit_starting)
        try:
            await self._in_thread(self.committer.leave, self._take_pending(), ran_out)
        except Exception as error:
            self.record(error)
        finally:
            self.committer.close()
            self._thread.shutdown()

    def stop(self, reason: str) -> None:
        if not self._stopping and not internals.is_closing(self._crawler.engine):
            closing = self._crawler.engine.close_spider_async(reason=reason)
            self._stopping = asyncio.ensure_future(closing)

    def fail(self, error: BaseException) -> None:
        """Stop the crawl, and keep its queue."""
        self.record(error)
        self.stop("failed")

    def record(self, error: BaseException) -> None:
        """Have the crawl raise this once it has stopped, unless an earlier error is on record."""
        if not isinstance(error, CrawlerError):
            logger.error("Unexpected error", exc_info=error)
            error = CrawlerError(f"The crawl stopped on an unexpected error: {error!r}")
        self.error = self.error or error

    def _raise_error(self) -> None:
        if self.error:
            internals.fail_crawl(self._crawler.engine, self.error)

    def _take_pending(self) -> Pending:
        if self.pending.finished or self.pending.added:
            self._crawler.signals.send_catch_log(signals.commit_starting)
        self._committing.extend(self.pending)
        self.pending = Pending()
        return self._committing

    def _with_state_taken_in(self, delivery: Delivery) -> Delivery:
        if delivery.state and (state := delivery.state | self.pending.state) != self.state:
            self.state = state
            self._crawler.signals.send_catch_log(signals.state_changed)
        return delivery

    async def _in_thread(self, function: Callable[..., T], *args: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *args)
