"""Scrapy's scheduler, over the frontier. It hands out a request only when its host is due."""

import asyncio
import math
from contextlib import suppress
from typing import Any

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler, Scheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_f_from_coro_f
from scrapy.utils.misc import build_from_crawler

from crawler.engine import internals, signals
from crawler.engine.active import Flights
from crawler.engine.commits import Delivery, Order
from crawler.engine.components import extension
from crawler.engine.lease import FATAL_CRASHES
from crawler.engine.slots import Lanes
from crawler.errors import CrawlerError
from crawler.extensions.job import Job
from crawler.extensions.politeness import Politeness
from crawler.extensions.workers import Workers

COMMIT_SECONDS = 0.2
# A round that commits this many links takes about a second, in which nothing is leased.
LINKS_A_SECOND = 10_000


class FrontierScheduler(BaseScheduler):
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Any:
        # `scrapy shell`, and spiders that are not ours, have no job.
        job = crawler.get_extension(Job)
        return cls(crawler, job) if job else build_from_crawler(Scheduler, crawler)

    def __init__(self, crawler: Crawler, job: Job) -> None:
        self._crawler, self._engine = crawler, crawler.engine
        self._job, self._spider = job, job.spider
        self._politeness = extension(crawler, Politeness)
        self._pool = extension(crawler, Workers).pool
        self._concurrency = crawler.settings.getint("CONCURRENT_REQUESTS") or 1024
        self._lanes = Lanes(
            self._politeness, self._spider.origin_of, self._spider.batch_size, self._concurrency
        )
        self._flights = Flights(self._engine)
        self._page_limit = crawler.settings.getint("CLOSESPIDER_PAGECOUNT") or 2**62
        self._finished = self._closing = self._is_in_a_run = False
        self._round_wanted = asyncio.Event()
        self._alarm: asyncio.TimerHandle | None = None

    def open(self, spider: Spider) -> None:
        self._rounds = asyncio.ensure_future(self._run_rounds())

    @deferred_f_from_coro_f
    async def close(self, reason: str) -> None:
        self._closing = True
        self._round_wanted.set()
        await self._rounds
        if self._alarm:
            self._alarm.cancel()
        self._job.handover.finished += self._flights.land()
        self._job.handover.untried += [task.row for task in self._lanes.held()]
        await self._job.leave()

    def has_pending_requests(self) -> bool:
        return not self._finished

    def enqueue_request(self, request: Request) -> bool:
        """A page's links don't come this way; the scope middleware keeps them with the page."""
        if "row" not in request.meta:
            return self._flights.substitute(request)
        self._job.handover.found.append(request.meta["row"])
        return True

    def next_request(self) -> Request | None:
        if self._flights.substitutes:
            return self._flights.substitutes.popleft()
        # Landing looks at every flight, so a run of requests does it once.
        if not self._is_in_a_run:
            self._job.handover.finished += self._flights.land()
        if request := self._due_request():
            if not self._is_in_a_run:
                self._is_in_a_run = True
                asyncio.get_running_loop().call_soon(self._end_run)
            return request
        self._ask_for_round_if_due()
        return None

    def _end_run(self) -> None:
        self._is_in_a_run = False

    def _due_request(self) -> Request | None:
        budget = self._page_limit - self._flights.pages - self._flights.pages_out
        if budget <= 0 or not self._workers_keep_up() or not self._job.keeps_up():
            return None
        tasks, wait = self._lanes.take(budget)
        if not tasks:
            self._set_alarm(wait)
            return None
        request = self._spider.request_for(tasks)
        self._flights.add(request, tasks, self._lanes.by_name[tasks[0].row.lane])
        return request

    def _workers_keep_up(self) -> bool:
        backlog, appetite = len(self._flights.out) - self._concurrency, self._pool.appetite()
        # Once full, they work off half first. Requests cost less CPU many at a time.
        return backlog < (appetite if self._is_in_a_run else appetite // 2)

    def _ask_for_round_if_due(self) -> None:
        if not self._round_wanted.is_set():
            finished = self._job.handover.finished
            spent = finished and not self._flights.out and not any(self._lanes.held())
            if spent or (self._lanes.running_low() and not self._at_page_limit()):
                self._round_wanted.set()

    def _set_alarm(self, wait: float) -> None:
        """Left alone, the engine would ask again only at its five-second heartbeat."""
        if self._alarm:
            self._alarm.cancel()
        if wait < math.inf:
            loop = asyncio.get_running_loop()
            self._alarm = loop.call_later(wait, internals.wake, self._engine)

    def _at_page_limit(self) -> bool:
        return self._flights.pages >= self._page_limit

    async def _run_rounds(self) -> None:
        try:
            await self._pool.ready()
            while not (self._closing or self._finished):
                await self._round()
                internals.wake(self._engine)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._round_wanted.wait(), COMMIT_SECONDS)
        except Exception as error:
            self._job.fail(error)

    async def _round(self) -> None:
        if self._politeness.hosts.error:
            raise self._politeness.hosts.error
        handover = self._job.handover
        handover.finished += self._flights.land()
        handover.untried += [task.row for task in self._lanes.shed()]
        commit_seconds = sum(len(task.children) for task in handover.finished) / LINKS_A_SECOND
        if commit_seconds > COMMIT_SECONDS:
            order = self._order(ahead=commit_seconds)
            order.held |= {task.row.id for task in handover.finished}
            if delivery := await self._job.lease(order):
                self._receive(delivery, order)
        at_limit, order = self._at_page_limit(), self._order()
        delivery = await self._job.round(order)
        if not self._closing:
            self._round_wanted.clear()
        if delivery is None:
            await asyncio.sleep(0.5)
            return
        self._receive(delivery, order)
        if delivery.ending and delivery.ending.problem:
            raise CrawlerError(
                f"{delivery.ending.problem}\nThe queue is kept: run the same command to continue."
            )
        if delivery.ending:
            self._finished = True
        elif at_limit:
            self._closing = True
            self._job.stop("closespider_pagecount")

    def _order(self, ahead: float = 0.0) -> Order:
        held = [*self._lanes.held(), *(t for flight in self._flights.out for t in flight.tasks)]
        order = Order(held={task.row.id for task in held})
        if not self._at_page_limit() and not any(task.is_suspect for task in held):
            order.wants = self._lanes.wants(ahead)
        down = self._politeness.outages.given_up()
        order.outage_of = lambda lane: down.get(self._spider.origin_of(lane))
        return order

    def _receive(self, delivery: Delivery, order: Order) -> None:
        for task in [task for task in delivery.tasks if task.row.crashes >= FATAL_CRASHES]:
            task.settle("failed", "the crawler died each time that it tried this page alone")
            delivery.tasks.remove(task)
            self._job.handover.finished.append(task)
        if delivery.tasks:
            self._crawler.signals.send_catch_log(signals.tasks_leased, tasks=delivery.tasks)
        self._lanes.receive(delivery, order.wants)
