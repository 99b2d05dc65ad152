"""Scrapy's scheduler, over the frontier. It hands out a request only when its host is due."""

import asyncio
import logging
import math
from typing import Any, cast

from scrapy import Request
from scrapy.core.scheduler import BaseScheduler, Scheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_f_from_coro_f
from scrapy.utils.misc import build_from_crawler

from crawler.engine import internals
from crawler.engine.commit_loop import CommitLoop
from crawler.engine.downloader import UnpacedDownloader
from crawler.engine.job import Job
from crawler.engine.lease import PARENT, Again, Lease, leases_of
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
