"""A crawl's durable side. One thread runs it, a round at a time.

A round commits what was finished, in the order raw pages, catalog, frontier, and then leases
more. A crash at any point leaves rows leased, and doing those again changes nothing.
"""

import time
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import islice
from secrets import token_hex

from crawler.catalog.visits import read_visits
from crawler.catalog.writer import CatalogWriter
from crawler.engine.commits import Delivery, Handover, Order, Sample
from crawler.engine.frontier import passes
from crawler.engine.frontier.ending import Ending, conclude
from crawler.engine.frontier.membership import Membership, lock_job
from crawler.engine.frontier.passes import JobSpec
from crawler.engine.frontier.queue import Queue
from crawler.engine.frontier.rows import NewRow
from crawler.engine.lease import RetryPolicy, Task
from crawler.errors import StorageUnavailable
from crawler.jobs import stats as tally
from crawler.storage import Storage
from crawler.storage.raw import RawStore

LANES_A_ROUND = 64


class Ledger:
    def __init__(
        self,
        storage: Storage,
        raw: RawStore,
        job: JobSpec,
        seeds: Iterable[NewRow],
        retries: RetryPolicy,
    ) -> None:
        worker, alone = token_hex(8), not storage.database_url
        self._retries, self._owner_prefix = retries, f"{job.location}#"
        with ExitStack() as stack:
            if alone:
                stack.enter_context(lock_job(storage.data_dir / job.location))
            self.catalog = stack.enter_context(storage.catalog(verify=True))
            self.frontier = stack.enter_context(storage.frontier(job.location, verify=True))
            raw.check()
            self.queue = Queue(self.frontier, worker, job.depth_limit)
            self._membership = Membership(self.frontier, worker)
            self._membership.join(alone=alone)
            self.current = passes.begin(self.queue, self.catalog, job, seeds)
            owner = self._owner_prefix + worker
            self._writer = CatalogWriter(self.catalog, raw, owner, self.current.id)
            self._sweep_after_the_dead()
            self._resources = stack.pop_all()
        self.progress = tally.progress(self.frontier)
        self._next_count = 0.0
        self._last_sample: Sample | None = None
        self._lane_cursor = ""
        self._lost_contact = False

    def round(self, handover: Handover, order: Order) -> Delivery:
        try:
            return self._round(handover, order)
        except StorageUnavailable:
            self._lost_contact = True
            self._membership.lost_contact()
            raise

    def _round(self, handover: Handover, order: Order) -> Delivery:
        self._membership.beat()
        self._commit(handover)
        if self._lost_contact:
            with self.frontier.transaction():
                self.queue.release_unknown(order.held)
            self._lost_contact = False
        if not passes.is_open(self.frontier, self.current.id):
            return Delivery(ending=Ending())
        delivery = self._lease(order)
        if not order.held and not delivery.tasks:
            delivery.ending = conclude(self.queue, self.catalog, self.current.id, order.outage_of)
        self._count(force=delivery.ending is not None)
        return delivery

    def _commit(self, handover: Handover) -> None:
        tasks = handover.finished
        conclusions = [task.conclude(self._retries) for task in tasks]
        raw = {task.raw.sha256: task.raw for task in tasks if task.raw and task.content}
        self._writer.write([each for _, results in conclusions for each in results], raw.values())
        if tasks or handover.untried or handover.found:
            with self.frontier.transaction():
                self.queue.acknowledge([ack for ack, _ in conclusions], self.frontier.now())
                self.queue.release(handover.untried)
                if passes.is_open(self.frontier, self.current.id):
                    self.queue.add([*handover.found, *(c for t in tasks for c in t.children)])
        handover.finished, handover.untried, handover.found = [], [], []
        self.catalog.execute_values(
            "INSERT INTO samples VALUES {}",
            ((self.current.id, self.catalog.now(), *self.progress, *s) for s in handover.samples),
        )
        self._last_sample = handover.samples[-1] if handover.samples else self._last_sample
        handover.samples = []

    def _lease(self, order: Order) -> Delivery:
        delivery, rows = Delivery(), []
        with self.frontier.transaction(exclusive=False):
            now = self.frontier.now()
            for lane, want in order.wants.items():
                leased = self.queue.lease(lane, want.rows, want.max_depth, now)
                rows += leased
                if not leased and not self.queue.has_queued(lane):
                    delivery.empty_lanes.append(lane)
            # Suspects wait until there is nothing else, so that they run alone.
            for lane in order.wants:
                if not rows and not order.held:
                    rows = self.queue.lease_suspect(lane, now)
        visits = read_visits(self.catalog, [row.key for row in rows])
        delivery.tasks = [Task(row, visits.get(row.key)) for row in rows]
        delivery.lanes = list(islice(self.queue.lanes(self._lane_cursor), LANES_A_ROUND))
        self._lane_cursor = delivery.lanes[-1] if len(delivery.lanes) == LANES_A_ROUND else ""
        return delivery

    def _count(self, *, force: bool) -> None:
        started = time.monotonic()
        if force or started >= self._next_count:
            self.progress = tally.progress(self.frontier)
            # Counting reads every row, so a long queue is counted less often.
            self._next_count = started + max(0.4, (time.monotonic() - started) * 50)

    def _sweep_after_the_dead(self) -> None:
        owners = self.catalog.rows("SELECT DISTINCT owner FROM loose_pages")
        alive = {self._owner_prefix + worker for worker in self._membership.alive()}
        for (owner,) in owners:
            if owner.startswith(self._owner_prefix) and owner not in alive:
                self._writer.sweep(owner)

    def seed_lanes(self) -> list[str]:
        query = "SELECT DISTINCT lane FROM urls WHERE depth = 0 AND barred = 0 AND found_on <> ''"
        return [lane for (lane,) in self.frontier.rows(query)]

    def leave(self, handover: Handover) -> tuple[tally.JobStats | None, str | None]:
        """The last commit of a run. Returns where the pass stands, and if no seed worked, why."""
        self._commit(handover)
        self._count(force=True)
        if self._last_sample:
            self._commit(Handover(samples=[self._last_sample._replace(pause=None)]))
        with self.frontier.transaction():
            self.queue.release_unknown(set())
            self._membership.leave()
        self._sweep_after_the_dead()
        summary = tally.tally(self.frontier, self.catalog)
        return summary, tally.seed_problem(self.frontier) if summary and summary.finished else None

    def close(self) -> None:
        self._resources.close()
