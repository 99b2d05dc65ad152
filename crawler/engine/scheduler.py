"""Scrapy's scheduler, over the frontier. It hands out a request only when its host is due."""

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
from scrapy.utils.defer import deferred_f_from_coro_f
from scrapy.utils.misc import build_from_crawler

from crawler.engine import internals, signals
from crawler.engine.committer import Delivery, Demand
from crawler.engine.downloader import UnpacedDownloader
from crawler.engine.failures import RequestFailed
from crawler.engine.frontier import REQUEST, NewRow
from crawler.engine.job import Job, extension
from crawler.engine.lease import FATAL_CRASHES, PARENT, Again, Lease, leases_of, record
from crawler.engine.passes import Leftovers
from crawler.engine.politeness import Politeness
from crawler.engine.slots import ActiveRequests, Slots
from crawler.errors import CrawlerError
from crawler.storage.outcomes import Outcome

logger = logging.getLogger(__name__)


class FrontierScheduler(BaseScheduler):
    """Requests in, requests out. Its `CommitLoop` moves them to and from the frontier."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Any:
        job = crawler.get_extension(Job)
        return cls(crawler, job) if job else build_from_crawler(Scheduler, crawler)

    def __init__(self, crawler: Crawler, job: Job) -> None:
        self._engine, self._stats = crawler.engine, crawler.stats
        self._job, self._codec = job, job.plan.codec
        self._downloader = cast(UnpacedDownloader, crawler.engine.downloader)
        self._logs_repeats = crawler.settings.getbool("DUPEFILTER_DEBUG")
        self._loop = CommitLoop(crawler, job)
        self._slots, self._active = self._loop.slots, self._loop.active
        self._is_in_a_run = False
        self._alarm: asyncio.TimerHandle | None = None

    @deferred_f_from_coro_f
    async def close(self, reason: str) -> None:
        if self._alarm:
            self._alarm.cancel()
        await self._loop.close(reason)

    def __len__(self) -> int:
        """The requests to come, as last counted."""
        return self._job.committer.progress[1]

    def has_pending_requests(self) -> bool:
        return not self._loop.is_drained

    def enqueue_request(self, request: Request) -> bool:
        """A callback's requests wait with its lease, and are committed in the same transaction."""
        parent: Lease | None = request.meta.pop(PARENT, None)
        replaced = self._downloader.replacements.pop(request, None)
        try:
            if replaced:
                return self._replace(replaced, request)
            return self._add(request, parent)
        except Exception as error:
            # Scrapy would swallow it. The parent stays queued, to yield this request again.
            for lease in leases_of(replaced) or ([parent] if parent else []):
                lease.is_void = True
            self._job.fail(error)
            return True

    def _add(self, request: Request, parent: Lease | None) -> bool:
        if not (row := self._codec.encode(request, parent.row if parent else None)):
            self._stats.inc_value("dupefilter/filtered")
            if self._logs_repeats:
                logger.debug("Filtered duplicate request: %s", request)
            return False
        self._stats.inc_value("scheduler/enqueued")
        if parent:
            parent.children.append(row)
        else:
            self._loop.add(row)
        return True

    def _replace(self, old: Request, new: Request) -> bool:
        """A downloader middleware has answered a request with a request."""
        leases = leases_of(old)
        lease = leases[0]
        if lease.outcome in (Again.POSTPONED, Again.RATE_LIMITED, Again.CHANGED):
            return True
        if new.meta.get("redirect_times", 0) > old.meta.get("redirect_times", 0):
            lease.set_outcome(Outcome.MOVED, f"redirects to {new.url}")
            return self._add(new, lease)
        if new.meta.get("retry_times", 0) > old.meta.get("retry_times", 0) and len(leases) == 1:
            lease.row = self._codec.revise(lease.row, new)
            lease.set_outcome(Again.RETRY, "a middleware asked for a retry")
        else:
            self._active.substitute(new, leases)
        return True

    def next_request(self) -> Request | None:
        if self._active.substitutes:
            return self._active.substitutes.popleft()
        # Collecting looks at every active request, so a run of requests does it once.
        if not self._is_in_a_run:
            self._loop.collect()
        if request := self._due_request():
            if not self._is_in_a_run:
                self._is_in_a_run = True
                asyncio.get_running_loop().call_soon(self._end_run)
            return request
        self._loop.hurry_if_due()
        return None

    def _end_run(self) -> None:
        self._is_in_a_run = False

    def _due_request(self) -> Request | None:
        budget = self._loop.pages_left - self._active.pages_active
        has_room = self._job.has_room(len(self._active.requests), self._is_in_a_run)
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
        self._stats.inc_value("scheduler/dequeued")
        self._active.add(request, leases, self._slots.by_name[leases[0].row.slot])
        return request

    def _set_alarm(self, wait: float) -> None:
        """Left alone, the engine would ask again only at its five-second heartbeat."""
        if self._alarm:
            self._alarm.cancel()
        if wait < math.inf:
            loop = asyncio.get_running_loop()
            self._alarm = loop.call_later(wait, internals.wake, self._engine)


COMMIT_SECONDS = 0.2
# A commit of this many rows takes about a second, in which nothing is leased.
ROWS_A_SECOND = 10_000


class CommitLoop:
    """Commits what has finished, leases more, and decides when the crawl is over."""

    def __init__(self, crawler: Crawler, job: Job) -> None:
        settings, codec = crawler.settings, job.plan.codec
        self._crawler, self._job, self._codec = crawler, job, codec
        self._politeness = extension(crawler, Politeness)
        concurrency = settings.getint("CONCURRENT_REQUESTS") or 1024
        self.slots = Slots(
            self._politeness, codec.origin_of, codec.batch_size, concurrency, codec.fits_a_batch
        )
        self.active = ActiveRequests(crawler.engine)
        self._page_limit = settings.getint("CLOSESPIDER_PAGECOUNT") or 2**62
        # No worker has anything to do, though the spider may yet add something.
        self.is_drained = False
        # Why the crawl is no success: by its store, and for a request that it had to give up.
        self._problem: str | None = None
        self._lost: str | None = None
        self._is_closing = self._ran_out = False
        self._hurry = asyncio.Event()
        self._running: asyncio.Future[None] | None = None
        crawler.signals.connect(self._start, scrapy_signals.engine_started)
        crawler.signals.connect(self._fail_if_no_success, scrapy_signals.spider_idle)

    @property
    def pages_left(self) -> int:
        return self._page_limit - self.active.pages_done

    def add(self, row: NewRow) -> None:
        self._job.add(row, None)
        self.is_drained = False

    def collect(self) -> None:
        for lease in self.active.collect():
            self._finish(lease)

    def hurry_if_due(self) -> None:
        if not self._hurry.is_set():
            pending = self._job.pending
            is_spent = not self.active.requests and not any(self.slots.held())
            if (is_spent and (pending.finished or pending.added)) or (
                self.pages_left > 0 and self.slots.running_low()
            ):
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

    def _fail_if_no_success(self) -> None:
        if problem := self._problem or self._lost:
            self._ran_out = True
            self._job.record(CrawlerError(problem))
        if self._job.error:
            raise CloseSpider("failed")

    def _finish(self, lease: Lease) -> None:
        if outcome := self._codec.finished(lease):
            record(None, replace(outcome, lease=lease))
        self._job.pending.finished.append(lease)
        if counted := Outcome.FAILED if lease.error else lease.outcome:
            self._crawler.stats.inc_value(f"frontier/{counted.name.lower()}")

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
        if error := self._politeness.hosts.error:
            raise error
        self.collect()
        pending = self._job.pending
        pending.untried += [lease.row for lease in self.slots.shed()]
        seconds = sum(len(lease.children) for lease in pending.finished) / ROWS_A_SECOND
        if seconds > COMMIT_SECONDS:
            demand = self._demand(ahead=seconds)
            demand.held |= {lease.row.id for lease in pending.finished}
            if delivery := await self._job.lease(demand):
                self._receive(delivery, demand)
        at_limit, demand = self.pages_left <= 0, self._demand()
        delivery = await self._job.commit(demand)
        if not self._is_closing:
            self._hurry.clear()
        if delivery is None:
            await asyncio.sleep(0.5)
            return
        self._receive(delivery, demand)
        self._crawler.stats.inc_value("frontier/commits")
        self._crawler.stats.set_value("frontier/queued", self._job.committer.progress[1])
        leftovers = None if self._job.pending.added else delivery.leftovers
        self.is_drained, self._problem = leftovers == ([], []), delivery.problem
        if leftovers:
            self._give_up_on(leftovers)
        if at_limit and not self.is_drained:
            self._is_closing = True
            self._job.stop("closespider_pagecount")

    def _give_up_on(self, leftovers: Leftovers) -> None:
        """Their requests then go out only to fail, so that errbacks hear of them."""
        for slot in (*leftovers.awaited, *leftovers.dead):
            origin = self._codec.origin_of(slot)
            if not (outage := self._politeness.outages.current.get(origin)):
                continue
            if slot in leftovers.awaited and self._politeness.keeps_queue:
                raise CrawlerError(
                    f"{outage.cause}\nThe queue is kept: run the same command to continue."
                )
            failure = RequestFailed(outage.cause, cause=outage.download_cause)
            self._politeness.abandoned.setdefault(origin, failure)

    def _demand(self, ahead: float = 0.0) -> Demand:
        held = [*self.slots.held()]
        held += (lease for active in self.active.requests for lease in active.leases)
        demand = Demand(held={lease.row.id for lease in held})
        if self.pages_left > 0 and not any(lease.is_suspect for lease in held):
            demand.wants = self.slots.wants(ahead)
        down = self._politeness.outages.given_up()
        demand.is_down = lambda slot: self._codec.origin_of(slot) in down
        return demand

    def _receive(self, delivery: Delivery, demand: Demand) -> None:
        for lease in delivery.leases:
            if lease.row.crashes >= FATAL_CRASHES:
                reason = "the crawler died each time that it tried this page alone"
                lease.set_outcome(Outcome.FAILED, reason)
                # No errback hears of it, and all that it would have led to is missing.
                if lease.row.kind == REQUEST:
                    self._lost = f"{lease.row.url} failed: {reason}. `retry` queues it again."
        if leases := [lease for lease in delivery.leases if not lease.outcome]:
            send = self._crawler.signals.send_catch_log
            for _, outcomes in send(signals.leases_received, leases=leases):
                for outcome in outcomes if isinstance(outcomes, list) else ():
                    record(None, outcome)
            for lease in leases:
                lease.needs_download = self._codec.needs_download(lease)
        self.slots.receive(delivery, demand.wants)
        for lease in delivery.leases:
            if lease.outcome:
                self._finish(lease)
