"""A crawl's job: where it is kept, its commits, and how it ended."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import orjson
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from crawler.config import options
from crawler.config.values import claims_database
from crawler.engine import internals, signals
from crawler.engine.codec import InMemoryCodec, RequestCodec
from crawler.engine.committer import Committer, Delivery, Demand, Pending, Store
from crawler.engine.failures import Postponed
from crawler.engine.frontier import NewRow, Row
from crawler.engine.lease import Lease, RetryPolicy
from crawler.engine.passes import Pass, RowCounts
from crawler.errors import CrawlerError, StorageUnavailable
from crawler.storage import Storage
from crawler.storage.locations import POSTGRES_SCHEMES

logger = logging.getLogger(__name__)

T = TypeVar("T")
# Entries for settings such as DOWNLOADER_MIDDLEWARES, by the setting's name.
Components = Mapping[str, Mapping[str, object]]

# Downloads wait when this many finished requests have yet to be committed.
MAX_UNCOMMITTED = 256
# The name in a job's state of `Job.counts`. It is empty once a run has ended by itself.
COUNTS = "counts of the run"


@dataclass(frozen=True)
class JobPlan:
    """Where a job is kept, and how. A spider may make its own in a `plan_job()` method."""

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

    @property
    def is_shared(self) -> bool:
        return bool(self.storage and self.storage.database_url)

    @property
    def is_plain(self) -> bool:
        """Whether the job is of an ordinary spider, which has no store of its own."""
        return type(self.store) is Store


class Job:
    """The extension through which the other components reach the frontier."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._patience = options.duration(crawler.settings, "OUTAGE_TIMEOUT")
        self._thread = ThreadPoolExecutor(1, "committer")
        self.pending = Pending()
        self._committing = Pending()
        self._may_acknowledge = True
        self._stopping: asyncio.Future[None] | None = None
        self.state: dict[str, str] = {}
        # What the CLOSESPIDER limits count. A run that follows a kill goes on with them.
        self.counts: Counter[str] = Counter()
        self.was_killed = False
        # While storage is out of reach: why, and since when.
        self.outage: tuple[str, float] | None = None
        self.error: CrawlerError | None = None
        crawler.signals.connect(self._raise_error, scrapy_signals.engine_stopped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        job = cls(crawler)
        # Scrapy's `get_crawler` makes extensions before the spider. The scheduler then opens it.
        if crawler.spider:
            job.open()
        return job

    @cached_property
    def plan(self) -> JobPlan:
        plan_job = getattr(self._crawler.spider, "plan_job", None)
        return plan_job() if plan_job else _default_plan(self._crawler)

    @property
    def current(self) -> Pass:
        return self.committer.current

    @property
    def progress(self) -> RowCounts:
        return self.committer.progress

    def open(self) -> None:
        """Open the frontier and join its pass, unless that is done."""
        if hasattr(self, "committer"):
            return
        settings = self._crawler.settings
        retries = RetryPolicy(
            times=settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else -1,
            first_delay=options.duration(settings, "RETRY_DELAY"),
        )
        self.committer = Committer(self.plan, retries)
        self.plan.codec.begin_pass(self.current.id)
        self.state = self.committer.read_state()
        if self.state.get(COUNTS):
            self.was_killed = True
            self.counts.update(orjson.loads(self.state[COUNTS]))

    def add(self, row: NewRow, parent: Lease | None) -> None:
        """Queue a row: in the transaction that acknowledges `parent`, or else in the next."""
        rows = parent.children if parent else self.pending.added
        rows.append(row)

    def remember(self, name: str, value: str) -> None:
        """Keep a value through a kill, from the next commit on."""
        if self.state.get(name) != value:
            self.state[name] = self.pending.state[name] = value

    def sync_before_commits(self, sync: Callable[[], None]) -> None:
        """Have the committer's thread call `sync` before it acknowledges anything."""
        self.committer.syncs.append(sync)

    def keeps_up(self) -> bool:
        """Say whether commits keep up with the downloads, so that another may begin."""
        return not (self.outage or self._stopping) and len(self.pending.finished) < MAX_UNCOMMITTED

    async def apply_depth_limit(self) -> None:
        await self._in_thread(self.committer.limit_depth, self.plan.depth_limit)

    async def commit(self, demand: Demand) -> Delivery | None:
        """Commit what is pending and lease more. Return None while storage is out of reach."""
        # Pipelines may have closed by now, and then can't be asked to write what they hold.
        if not internals.is_closing(self._crawler.engine):
            await self._take_pending(is_last=False)
        try:
            delivery = await self._in_thread(self.committer.commit, self._committing, demand)
        except StorageUnavailable as error:
            since = self.outage[1] if self.outage else time.monotonic()
            self.outage = (str(error), since)
            if time.monotonic() - since >= self._patience:
                raise
            return None
        self.outage = None
        if delivery.state:
            self._adopt_state(delivery.state)
        return delivery

    async def count_crash(self, row: Row) -> None:
        try:
            await self._in_thread(self.committer.queue.count_crash, row)
        except CrawlerError:
            raise Postponed from None

    async def leave(self, *, ran_out: bool) -> None:
        """Make the run's last commit, and close the frontier."""
        try:
            await self._take_pending(is_last=True)
            await self._in_thread(self.committer.leave, self._committing, ran_out)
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

    async def _take_pending(self, *, is_last: bool) -> None:
        """Move what is pending into the next commit, once other components have saved theirs."""
        manager = self._crawler.signals
        has_work = bool(self.pending.finished or self.pending.added)
        self._committing.take(self.pending)
        results = []
        if has_work and not is_last:
            results += await manager.send_catch_log_async(signals.before_commit)
        if has_work or is_last:
            results += manager.send_catch_log(signals.commit_starting, dont_log=CrawlerError)
            if self.plan.is_plain and not self.plan.is_shared:
                self.remember(COUNTS, "" if is_last else orjson.dumps(self.counts).decode())
        self._committing.state |= self.pending.state
        self.pending.state.clear()
        for _, result in results:
            error = result.value if isinstance(result, Failure) else result
            if isinstance(error, Exception):
                self._may_acknowledge = False
                if not isinstance(error, CrawlerError):
                    error = CrawlerError(f"A handler of before_commit raised {error!r}.")
                self.fail(error)
        if not self._may_acknowledge:
            # Left leased, these requests are done again.
            self._committing.finished.clear()

    def _adopt_state(self, stored: dict[str, str]) -> None:
        """Adopt what other workers have changed in the state."""
        state = stored | self.pending.state
        if state != self.state:
            self.state = state
            self._crawler.signals.send_catch_log(signals.state_changed)

    def _raise_error(self) -> None:
        if self.error:
            internals.fail_crawl(self._crawler.engine, self.error)

    async def _in_thread(self, function: Callable[..., T], *args: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *args)


def has_job(crawler: Crawler) -> bool:
    """Say whether the frontier is in use, as it is not in `shell`, `fetch`, `view` and `parse`."""
    return crawler.settings.getbool("FRONTIER_ENABLED", True)


def require_job(crawler: Crawler) -> None:
    if not has_job(crawler):
        raise NotConfigured


def extension(crawler: Crawler, kind: type[T]) -> T:
    """Return an extension that the caller needs, or turn the caller off if there is none."""
    found = crawler.get_extension(kind)
    if found is None:
        raise NotConfigured
    return found


def register(settings: BaseSettings, components: Components) -> None:
    """Add to Scrapy's own `*_BASE` settings, so that a user's dict adds to ours. None removes."""
    for name, entries in components.items():
        base = settings[f"{name}_BASE"]
        for key, value in entries.items():
            # A spider registers before the add-on does, and what it has turned off stays off.
            if key not in base or base[key] is not None:
                base.set(key, value, priority=base.getpriority(key) or "default")


def _default_plan(crawler: Crawler) -> JobPlan:
    settings = crawler.settings
    assert crawler.spider
    name = crawler.spider.name
    location = f"{settings['BOT_NAME']}/{settings['JOB_NAME'] or name}"
    if storage := _shared_storage(settings, location):
        return JobPlan(storage, location, name, RequestCodec(crawler))
    if settings["JOBDIR"]:
        storage = Storage(Path(settings["JOBDIR"]).expanduser())
        return JobPlan(storage, ".", name, RequestCodec(crawler))
    return JobPlan(None, ".", name, InMemoryCodec(crawler))


def _shared_storage(settings: BaseSettings, location: str) -> Storage | None:
    """Return the storage at DATABASE_URL, unless that is for the project's own pipelines."""
    url = str(settings["DATABASE_URL"] or "")
    if not url.startswith(POSTGRES_SCHEMES):
        if url and claims_database(settings):
            logger.warning("DATABASE_URL is not postgresql://, so the job is not kept there.")
        return None
    storage = Storage(Path(), url)
    if claims_database(settings):
        return storage
    try:
        if location in storage.shared_jobs():
            return storage
    except StorageUnavailable as error:
        logger.warning("Can't tell if DATABASE_URL holds this job, so it is not used. %s", error)
    except CrawlerError:
        # We could never have used it: we have no driver for it, or no right to read it.
        pass
    logger.info("DATABASE_URL is left to the project. To keep the job there, set JOB_NAME.")
    return None
