"""Keeps one slow host from holding up an audit."""

import time
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from crawler.engine.failures import RequestFailed
from crawler.engine.job import extension
from crawler.engine.politeness.extension import Politeness
from crawler.engine.signals import Health, host_answered
from crawler.text.times import spoken_duration
from crawler.urls import origin_of

# One link that never answers takes fewer tries than this.
FAILURES_OF_A_HOST = 4


class HostTimeLimit:
    """Gives up on a host that wants a pause, or fails, for longer than its requests' `max_wait`."""

    def __init__(self, crawler: Crawler, politeness: Politeness) -> None:
        self._politeness = politeness
        self._max_waits: dict[str, float] = {}
        # When each failure since the host's last answer happened.
        self._failure_times: dict[str, list[float]] = {}
        self._timer = create_looping_call(self._check_waits)
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._timer.stop, signals.spider_closed)
        crawler.signals.connect(self._count_failures, host_answered)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, extension(crawler, Politeness))

    def process_request(self, request: Request) -> None:
        if "max_wait" in request.meta:
            self._max_waits[origin_of(request.url)] = request.meta["max_wait"]

    def _start(self) -> None:
        self._timer.start(1)

    def _check_waits(self) -> None:
        for origin, max_wait in self._max_waits.items():
            wait = self._politeness.host(origin).wait
            if wait > max_wait:
                reason = f"the host wants a pause of {spoken_duration(wait)}"
                self._politeness.abandon(origin, RequestFailed(reason))

    def _count_failures(self, request: Request, health: Health) -> None:
        if "max_wait" not in request.meta:
            return
        origin = origin_of(request.url)
        if health in (Health.GOOD, Health.NEUTRAL):
            self._failure_times.pop(origin, None)
            return
        times = self._failure_times.setdefault(origin, [])
        times.append(time.monotonic())
        if len(times) >= FAILURES_OF_A_HOST and times[-1] - times[0] > request.meta["max_wait"]:
            trouble = "rate limits" if health == Health.LIMITED else "timeouts or errors"
            reason = f"the host gave {len(times)} {trouble} in a row"
            self._politeness.abandon(origin, RequestFailed(reason))
