"""Scrapy's scheduler over the frontier."""

import asyncio
import logging
import math
import time
from contextlib import suppress
from typing import Any, cast

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.core.scheduler import BaseScheduler, Scheduler
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_f_from_coro_f
from scrapy.utils.misc import build_from_crawler
from twisted.python.failure import Failure

from crawler.config.values import is_command_line, uses_our_defaults
from crawler.engine import internals
from crawler.engine.codec import is_from_start
from crawler.engine.commit_loop import CommitLoop
from crawler.engine.downloader import UnpacedDownloader
from crawler.engine.failures import Postponed
from crawler.engine.job import Job
from crawler.engine.lease import (
    PARENT,
    Again,
    Lease,
    LeaseOutcome,
    leases_of,
    record,
)
from crawler.engine.passes import Start
from crawler.errors import CrawlerError, UnstorableRequest
from crawler.storage.outcomes import Outcome

logger = logging.getLogger(__name__)

# How long after its last download `start()` may take to log in, as by filling a form in a browser.
LOGIN_SECONDS = 30


class FrontierScheduler(BaseScheduler):
    """Takes requests for the frontier, and hands out each only when its host is due."""

    def __init__(self, crawler: Crawler, job: Job) -> None:
        self._crawler = crawler
        self._stats = crawler.stats
        self._job = job
        self._codec = job.plan.codec
        self._downloader = cast(UnpacedDownloader, crawler.engine.downloader)
        self._loop = CommitLoop(crawler, job)
        self._slots = self._loop.slots
        self._active = self._loop.active
        # Whether a request has been handed out in this turn of the event loop.
        self._is_in_a_run = False
        # A resumed queue waits for a login that `start()` makes before its first request.
        self._start_may_log_in = job.plan.is_plain and job.current.start is Start.RESUMED
        self._alarm: asyncio.TimerHandle | None = None
        crawler.signals.connect(self._spider_failed, scrapy_signals.spider_error)
        crawler.signals.connect(self._pipeline_failed, scrapy_signals.item_error)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Any:
        job = crawler.get_extension(Job)
        if not job:
            return build_from_crawler(Scheduler, crawler)
        job.open()
        return cls(crawler, job)

    def open(self, spider: object) -> None:
        internals.check_engine(self._crawler.engine)

    @deferred_f_from_coro_f
    async def close(self, reason: str) -> None:
        if self._alarm:
            self._alarm.cancel()
        await self._loop.close(reason)

    def __len__(self) -> int:
        """Return the number of requests to come, as last counted."""
        return self._job.progress.queued

    def has_pending_requests(self) -> bool:
        return not self._loop.is_drained

    def enqueue_request(self, request: Request) -> bool:
        """Queue a request. A callback's are committed together with the callback's lease."""
        parent: Lease | None = request.meta.pop(PARENT, None)
        replaced = self._downloader.replacements.pop(request, None)
        try:
            if replaced:
                return self._replace(replaced, request)
            self._start_may_log_in = False
            return self._add(request, parent)
        except Exception as error:
            # Scrapy would swallow it. The parent stays queued, to yield this request again.
            for lease in leases_of(replaced) or ([parent] if parent else []):
                lease.is_void = True
            self._job.fail(error)
            return True

    def next_request(self) -> Request | None:
        if self._active.substitutes:
            return self._active.substitutes.popleft()
        # Collecting looks at every active request, so a run of requests does it once.
        if not self._is_in_a_run:
            self._loop.collect()
        request = self._due_request()
        if not request:
            self._loop.commit_early_if_needed()
        elif not self._is_in_a_run:
            self._is_in_a_run = True
            asyncio.get_running_loop().call_soon(self._end_run)
        return request

    def _add(self, request: Request, parent: Lease | None) -> bool:
        try:
            row = self._codec.encode(request, parent.row if parent else None)
        except UnstorableRequest as error:
            if not self._job.plan.is_plain:
                raise
            self._keep_in_memory(request, parent, error)
            return True
        if row:
            self._loop.add(row, parent)
        if row and not self._codec.is_repeat(row):
            self._stats.inc_value("scheduler/enqueued")
            return True
        self._stats.inc_value("dupefilter/filtered")
        if self._crawler.settings.getbool("DUPEFILTER_DEBUG"):
            logger.debug("Filtered duplicate request: %s", request)
        return False

    def _keep_in_memory(self, request: Request, parent: Lease | None, error: Exception) -> None:
        if not self._stats.get_value("scheduler/unserializable"):
            logger.warning(
                "%s Such requests are kept in memory, and a resume repeats what led to them.", error
            )
        self._stats.inc_value("scheduler/unserializable")
        self._stats.inc_value("scheduler/enqueued")
        row = self._codec.unstored_row(request, parent.row if parent else None)
        if parent:
            parents = [parent]
        elif is_from_start(request):
            parents = []
        else:
            # An errback or `engine.crawl` made it, for any of these.
            parents = self._active.past_download()
        self._loop.add_unstored(Lease(row, request=request), parents)

    def _replace(self, old: Request, new: Request) -> bool:
        """Take the request with which a downloader middleware has answered another."""
        leases = leases_of(old)
        lease = leases[0]
        if lease.outcome in (Again.POSTPONED, Again.RATE_LIMITED, Again.CHANGED):
            return True
        if new.meta.get("redirect_times", 0) > old.meta.get("redirect_times", 0):
            record(old, LeaseOutcome(Outcome.MOVED, f"redirects to {new.url}"))
            return self._add(new, lease)
        self._stats.inc_value("scheduler/enqueued")
        is_retry = new.meta.get("retry_times", 0) > old.meta.get("retry_times", 0)
        if is_retry and len(leases) == 1 and not lease.request:
            with suppress(UnstorableRequest):
                row = self._codec.revise(lease.row, new)
                record(old, LeaseOutcome(Again.RETRY, "a middleware asked for a retry", row=row))
                return True
        self._stats.inc_value("scheduler/dequeued")
        self._active.substitute(new, leases)
        return True

    def _due_request(self) -> Request | None:
        if self._start_may_log_in and self._is_start_downloading():
            return None
        budget = self._loop.pages_left - self._active.pages_active
        has_room = self._job.plan.has_room(len(self._active.requests), self._is_in_a_run)
        if budget <= 0 or not has_room or not self._job.keeps_up():
            return None
        leases, wait = self._slots.take(budget)
        if not leases:
            self._set_alarm(wait)
            return None
        try:
            request = self._codec.decode(leases)
        except Exception as error:
            self._job.fail(error)
            return None
        self._start_may_log_in = False
        self._stats.inc_value("scheduler/dequeued")
        self._active.add(request, leases, self._slots.by_name[leases[0].row.slot])
        return request

    def _is_start_downloading(self) -> bool:
        """Say whether `start()`, which has yielded no request yet, is at work on downloads."""
        since_last = time.monotonic() - self._downloader.last_done_at
        return bool(self._downloader.active) or since_last < LOGIN_SECONDS

    def _end_run(self) -> None:
        self._is_in_a_run = False

    def _set_alarm(self, wait: float) -> None:
        """Wake the engine after `wait`, since its own heartbeat comes only every five seconds."""
        if self._alarm:
            self._alarm.cancel()
        if wait < math.inf:
            loop = asyncio.get_running_loop()
            self._alarm = loop.call_later(wait, internals.wake, self._crawler.engine)

    def _spider_failed(self, failure: Failure, response: Response | Failure | None) -> None:
        """Fail the request whose callback raised, which Scrapy only logs."""
        # Another project's script learns of this from the finish reason, as without the add-on.
        if response is None and (uses_our_defaults(self._crawler.settings) or is_command_line()):
            self._job.record(CrawlerError(f"The spider's start() raised {failure.value!r}."))
        for lease in leases_of(getattr(response, "request", None)):
            lease.is_void |= isinstance(failure.value, Postponed)
            lease.error = f"error in the spider: {failure.value!r}"

    def _pipeline_failed(self, item: object, failure: Failure, response: object) -> None:
        for lease in self._codec.leases_of_item(item, getattr(response, "request", None)):
            lease.error = f"error in an item pipeline: {failure.value!r}"
