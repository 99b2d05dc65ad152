"""The loop that commits finished requests, leases more, and decides when the crawl is over."""

import asyncio
from contextlib import suppress

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider

from crawler.config.values import uses_our_defaults
from crawler.engine import internals, signals
from crawler.engine.committer import Delivery, Demand
from crawler.engine.frontier import REQUEST, NewRow
from crawler.engine.job import Job, extension
from crawler.engine.lease import FATAL_CRASHES, Again, Lease, LeaseOutcome, record
from crawler.engine.passes import Leftovers
from crawler.engine.politeness.extension import Politeness
from crawler.engine.politeness.hosts import UNLIMITED
from crawler.engine.politeness.outages import QUEUE_IS_KEPT
from crawler.engine.slots import ActiveRequests, Slots
from crawler.errors import CrawlerError
from crawler.storage.outcomes import Outcome

COMMIT_SECONDS = 0.2
STORAGE_RETRY_SECONDS = 0.5
CRASHED_ALONE = "the crawler died each time that it tried this page alone"


class CommitLoop:
    """Keeps the scheduler's slots and active requests in step with the frontier."""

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
        self._commit_now = asyncio.Event()
        self._running: asyncio.Future[None] | None = None
        crawler.signals.connect(self._start, scrapy_signals.engine_started)
        crawler.signals.connect(self._fail_if_incomplete, scrapy_signals.spider_idle)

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
        """Queue a request in memory, and keep its stored ancestors leased until it is done."""
        for parent in parents:
            lease.ancestors += parent.ancestors if parent.request else [parent]
        lease.ancestors = list(dict.fromkeys(lease.ancestors))
        for ancestor in lease.ancestors:
            ancestor.unfinished_descendants += 1
        self._unstored.add(lease)
        self._frontier_is_drained = False
        self.slots.add_unstored(lease)

    def collect(self) -> None:
        """Pass the leases that Scrapy is done with on to the next commit."""
        for lease in self.active.collect():
            self._finish(lease)

    def commit_early_if_needed(self) -> None:
        """Commit at once if the slots are running out of rows that a commit would bring."""
        if self._commit_now.is_set():
            return
        pending = self._job.pending
        if any(self.slots.held()):
            has_rows_to_add = False
        elif not self.active.requests:
            has_rows_to_add = bool(pending.finished or pending.added)
        else:
            # Stock Scrapy sends a page's next page at once, while others are still out.
            has_children = any(lease.children for lease in pending.finished)
            has_rows_to_add = self._job.plan.is_plain and (has_children or bool(pending.added))
        if has_rows_to_add or (self.pages_left > 0 and self.slots.running_low()):
            self._commit_now.set()

    async def close(self, reason: str) -> None:
        self._is_closing = True
        self._commit_now.set()
        if self._running:
            await self._running
        self.collect()
        self._job.pending.untried += [lease.row for lease in self.slots.held()]
        await self._job.leave(ran_out=self._ran_out or reason == "finished")
        self._crawler.stats.set_value("frontier/queued", self._job.progress.queued)

    def _start(self) -> None:
        self._running = asyncio.ensure_future(self._run())

    async def _run(self) -> None:
        try:
            await self._job.apply_depth_limit()
            while not self._is_closing:
                await self._commit()
                internals.wake(self._crawler.engine)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._commit_now.wait(), COMMIT_SECONDS)
        except Exception as error:
            self._job.fail(error)

    async def _commit(self) -> None:
        if self._politeness.hosts.error:
            raise self._politeness.hosts.error
        self.collect()
        self._job.pending.untried += [lease.row for lease in self.slots.shed()]
        is_at_limit = self.pages_left <= 0
        demand = self._demand()
        delivery = await self._job.commit(demand)
        if not self._is_closing:
            self._commit_now.clear()
        if delivery is None:
            await asyncio.sleep(STORAGE_RETRY_SECONDS)
            return
        self._receive(delivery, demand)
        self._crawler.stats.inc_value("frontier/commits")
        self._crawler.stats.set_value("frontier/queued", self._job.progress.queued)
        leftovers = None if self._job.pending.added else delivery.leftovers
        self._frontier_is_drained = bool(leftovers and not leftovers.slots)
        self._problem = delivery.problem
        if leftovers:
            self._give_up_on(leftovers)
        if is_at_limit and not self.is_drained:
            self._is_closing = True
            self._job.stop("closespider_pagecount")

    def _demand(self) -> Demand:
        held = [*self.slots.held(), *self._unstored, *self._ancestors]
        held += (lease for active in self.active.requests for lease in active.leases)
        demand = Demand(held={lease.row.id for lease in held})
        if self.pages_left > 0 and not any(lease.is_suspect for lease in held):
            demand.wants = self.slots.wants()
        down = self._politeness.outages.given_up()
        demand.is_down = lambda slot: self._codec.origin_of(slot) in down
        return demand

    def _receive(self, delivery: Delivery, demand: Demand) -> None:
        """Put newly leased rows in their slots, but for those that are not to be sent."""
        for lease in delivery.leases:
            if lease.row.crashes >= FATAL_CRASHES:
                lease.record(LeaseOutcome(Outcome.FAILED, CRASHED_ALONE))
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
            lease.record(outcome)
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

    def _fail_if_incomplete(self) -> None:
        if problem := self._problem or self._lost:
            self._ran_out = True
            self._job.record(CrawlerError(problem))
            raise CloseSpider("failed")
