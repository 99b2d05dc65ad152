"""Keeps the scheduler's few rows in step with the frontier, several times a second."""

import asyncio
from contextlib import suppress

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider

from crawler.engine import internals, signals
from crawler.engine.active import ActiveRequests
from crawler.engine.commits import Delivery, Demand
from crawler.engine.components import extension
from crawler.engine.failures import RequestFailed
from crawler.engine.frontier.ending import Leftovers
from crawler.engine.frontier.rows import REQUEST, NewRow
from crawler.engine.job import Job
from crawler.engine.lease import FATAL_CRASHES, Lease, record
from crawler.engine.politeness.pacing import Politeness
from crawler.engine.slots import Slots
from crawler.errors import CrawlerError
from crawler.storage.outcomes import Outcome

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
        self._codec.finished(lease)
        self._job.pending.finished.append(lease)
        if outcome := Outcome.FAILED if lease.error else lease.outcome:
            self._crawler.stats.inc_value(f"frontier/{outcome.name.lower()}")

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
