"""Scrapy's scheduler over the frontier, and the loop that keeps the two in step."""

import asyncio
import logging
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.core.scheduler import BaseScheduler, Scheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.defer import deferred_f_from_coro_f
from scrapy.utils.misc import build_from_crawler
from twisted.python.failure import Failure

from crawler.config.values import is_command_line, uses_our_defaults
from crawler.engine import internals, signals
from crawler.engine.committer import Delivery, Demand
from crawler.engine.downloader import UnpacedDownloader
from crawler.engine.failures import Postponed
from crawler.engine.frontier import REQUEST, NewRow
from crawler.engine.job import Job, extension
from crawler.engine.lease import (
    FATAL_CRASHES,
    PARENT,
    Again,
    Lease,
    LeaseOutcome,
    leases_of,
    record,
)
from crawler.engine.passes import Leftovers, Start
from crawler.engine.politeness import UNLIMITED, Politeness
from crawler.engine.politeness.outages import QUEUE_IS_KEPT
from crawler.engine.slots import ActiveRequests, Slots
from crawler.errors import CrawlerError, UnstorableRequest
from crawler.storage.outcomes import Outcome

logger = logging.getLogger(__name__)

COMMIT_SECONDS = 0.2
STORAGE_RETRY_SECONDS = 0.5
# A commit of this many rows takes about a second, in which nothing is leased.
ROWS_A_SECOND = 10_000
CRASHED_ALONE = "the crawler died each time that it tried this page alone"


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
        self._is_in_a_run = False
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
        return self._job.committer.progress[1]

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
            self._loop.hurry_if_due()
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
        elif request.meta.get("is_start_request") and "depth" not in request.meta:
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
        # A resumed queue waits for a login that `start()` downloads before its first request.
        if self._start_may_log_in and self._downloader.active:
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


class CommitLoop:
    """Commits what has finished, leases more, and decides when the crawl is over."""

    def __init__(self, crawler: Crawler, job: Job) -> None:
        settings = crawler.settings
        self._crawler = crawler
        self._job = job
        self._codec = job.plan.codec
        self._politeness = extension(crawler, Politeness)
        concurrency = settings.getint("CONCURRENT_REQUESTS") or UNLIMITED
        self.slots = Slots(self._politeness, self._codec, concurrency)
        self.active = ActiveRequests(crawler.engine, job.counts)
        self._page_limit = settings.getint("CLOSESPIDER_PAGECOUNT") or 2**62
        # The leases of requests that can't be stored, and the finished leases that wait for them.
        self._unstored: set[Lease] = set()
        self._ancestors: set[Lease] = set()
        self._frontier_is_drained = False
        # Why the crawl is no success: by its store, and for requests that it had to give up.
        self._problem: str | None = None
        self._lost: str | None = None
        self._is_closing = False
        self._ran_out = False
        self._hurry = asyncio.Event()
        self._running: asyncio.Future[None] | None = None
        crawler.signals.connect(self._start, scrapy_signals.engine_started)
        crawler.signals.connect(self._fail_if_no_success, scrapy_signals.spider_idle)

    @property
    def pages_left(self) -> int:
        return self._page_limit - self._job.counts["pages"]

    @property
    def is_drained(self) -> bool:
        """Whether no worker has anything to do, though the spider may yet add something."""
        pending = self._job.pending
        is_busy = self._unstored or pending.added or pending.finished
        return self._frontier_is_drained and not is_busy

    def add(self, row: NewRow, parent: Lease | None) -> None:
        self._job.add(row, parent)
        self._frontier_is_drained = False

    def add_unstored(self, lease: Lease, parents: list[Lease]) -> None:
        for parent in parents:
            lease.ancestors += parent.ancestors if parent.request else [parent]
        lease.ancestors = list(dict.fromkeys(lease.ancestors))
        for ancestor in lease.ancestors:
            ancestor.unfinished_descendants += 1
        self._unstored.add(lease)
        self._frontier_is_drained = False
        self.slots.add_unstored(lease)

    def collect(self) -> None:
        for lease in self.active.collect():
            self._finish(lease)

    def hurry_if_due(self) -> None:
        """Commit at once if the slots are running out of rows that a commit would bring."""
        if self._hurry.is_set():
            return
        pending = self._job.pending
        if any(self.slots.held()):
            has_news = False
        elif not self.active.requests:
            has_news = bool(pending.finished or pending.added)
        else:
            # Stock Scrapy sends a page's next page at once, while others are still out.
            has_children = any(lease.children for lease in pending.finished)
            has_news = self._job.plan.is_plain and (has_children or bool(pending.added))
        if has_news or (self.pages_left > 0 and self.slots.running_low()):
            self._hurry.set()

    async def close(self, reason: str) -> None:
        self._is_closing = True
        self._hurry.set()
        if self._running:
            await self._running
        self.collect()
        self._job.pending.untried += [lease.row for lease in self.slots.held()]
        await self._job.leave(ran_out=self._ran_out or reason == "finished")
        self._crawler.stats.set_value("frontier/queued", self._job.committer.progress[1])

    def _start(self) -> None:
        self._running = asyncio.ensure_future(self._run())

    async def _run(self) -> None:
        try:
            await self._job.start()
            while not self._is_closing:
                await self._commit()
                internals.wake(self._crawler.engine)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._hurry.wait(), COMMIT_SECONDS)
        except Exception as error:
            self._job.fail(error)

    async def _commit(self) -> None:
        if self._politeness.hosts.error:
            raise self._politeness.hosts.error
        self.collect()
        self._job.pending.untried += [lease.row for lease in self.slots.shed()]
        await self._lease_ahead()
        is_at_limit = self.pages_left <= 0
        demand = self._demand()
        delivery = await self._job.commit(demand)
        if not self._is_closing:
            self._hurry.clear()
        if delivery is None:
            await asyncio.sleep(STORAGE_RETRY_SECONDS)
            return
        self._receive(delivery, demand)
        self._crawler.stats.inc_value("frontier/commits")
        self._crawler.stats.set_value("frontier/queued", self._job.committer.progress[1])
        leftovers = None if self._job.pending.added else delivery.leftovers
        self._frontier_is_drained = bool(leftovers and not leftovers.slots)
        self._problem = delivery.problem
        if leftovers:
            self._give_up_on(leftovers)
        if is_at_limit and not self.is_drained:
            self._is_closing = True
            self._job.stop("closespider_pagecount")

    async def _lease_ahead(self) -> None:
        """Lease enough rows to last through a commit of very many links."""
        finished = self._job.pending.finished
        seconds = sum(len(lease.children) for lease in finished) / ROWS_A_SECOND
        if seconds > COMMIT_SECONDS:
            demand = self._demand(ahead=seconds)
            demand.held |= {lease.row.id for lease in finished}
            if delivery := await self._job.lease(demand):
                self._receive(delivery, demand)

    def _demand(self, ahead: float = 0.0) -> Demand:
        held = [*self.slots.held(), *self._unstored, *self._ancestors]
        held += (lease for active in self.active.requests for lease in active.leases)
        demand = Demand(held={lease.row.id for lease in held})
        if self.pages_left > 0 and not any(lease.is_suspect for lease in held):
            demand.wants = self.slots.wants(ahead)
        down = self._politeness.outages.given_up()
        demand.is_down = lambda slot: self._codec.origin_of(slot) in down
        return demand

    def _receive(self, delivery: Delivery, demand: Demand) -> None:
        """Put newly leased rows in their slots, but for those that are not to be sent."""
        for lease in delivery.leases:
            if lease.row.crashes >= FATAL_CRASHES:
                record(None, LeaseOutcome(Outcome.FAILED, CRASHED_ALONE, lease=lease))
                # No errback hears of it, and all that it would have led to is missing.
                if lease.row.kind == REQUEST:
                    self._lost = (
                        f"{lease.row.url} failed: {CRASHED_ALONE}. `retry` queues it again."
                    )
        leases = [lease for lease in delivery.leases if not lease.outcome]
        if leases:
            results = self._crawler.signals.send_catch_log(signals.leases_received, leases=leases)
            for _, outcomes in results:
                for outcome in outcomes if isinstance(outcomes, list) else ():
                    record(None, outcome)
        for lease in leases:
            lease.needs_download = self._codec.needs_download(lease)
        self.slots.receive(delivery, demand.wants)
        for lease in delivery.leases:
            if lease.outcome:
                self._finish(lease)

    def _finish(self, lease: Lease) -> None:
        """Pass on to the next commit a lease that Scrapy is done with."""
        if outcome := self._codec.finished(lease):
            record(None, replace(outcome, lease=lease))
        counted = Outcome.FAILED if lease.error else lease.outcome
        if counted:
            self._crawler.stats.inc_value(f"frontier/{counted.name.lower()}")
        if not (lease.request or lease.unfinished_descendants):
            self._job.pending.finished.append(lease)
            return
        # Its stored children need not wait with it.
        self._job.pending.added += lease.children
        lease.children = []
        if lease.request:
            self._finish_unstored(lease)
        else:
            # It has run to its end, so the kills that it waits through are not its doing.
            lease.row = lease.row._replace(crashes=0)
            self._job.pending.harmless.append(lease.row)
            self._ancestors.add(lease)

    def _finish_unstored(self, lease: Lease) -> None:
        if lease.outcome is Again.RATE_LIMITED:
            lease.row = lease.row._replace(rate_limits=lease.row.rate_limits + 1)
            lease.reset()
            asyncio.get_running_loop().call_later(lease.wait, self.slots.add_unstored, lease)
            return
        self._unstored.remove(lease)
        for ancestor in lease.ancestors:
            ancestor.unfinished_descendants -= 1
            if lease.error or lease.outcome in (Outcome.FAILED, Again.RETRY):
                # Only so can `retry` make this request again.
                ancestor.error = f"{lease.row.url} failed: {lease.error or lease.reason}"
            if not ancestor.unfinished_descendants and ancestor in self._ancestors:
                self._ancestors.remove(ancestor)
                self._job.pending.finished.append(ancestor)

    def _give_up_on(self, leftovers: Leftovers) -> None:
        """Stop the run for servers that may come back, and fail the requests of the others."""
        settings = self._crawler.settings
        # Another project's errbacks hear of servers that never answered, as without the add-on.
        needs_a_page = uses_our_defaults(settings) or settings.getbool("ROBOTSTXT_OBEY")
        nothing_worked = needs_a_page and not leftovers.working
        for slot in leftovers.slots:
            origin = self._codec.origin_of(slot)
            outage = self._politeness.outages.current.get(origin)
            if not outage:
                continue
            if self._politeness.keeps_queue and (slot in leftovers.working or nothing_worked):
                raise CrawlerError(f"{outage.cause}. {QUEUE_IS_KEPT}")
            if nothing_worked and settings.getbool("OUTAGE_KEEPS_QUEUE"):
                self._lost = f"Nothing was fetched. {outage.cause}"
            self._politeness.abandon(origin, self._politeness.failure_of_outage(origin))

    def _fail_if_no_success(self) -> None:
        if problem := self._problem or self._lost:
            self._ran_out = True
            self._job.record(CrawlerError(problem))
            raise CloseSpider("failed")
