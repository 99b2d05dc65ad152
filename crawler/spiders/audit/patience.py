"""Keeps one troubled host from holding up a whole audit."""

import time
from typing import Self

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from crawler.engine import signals
from crawler.engine.components import extension
from crawler.engine.failures import RequestFailed
from crawler.engine.politeness.pacing import Politeness
from crawler.engine.signals import Health
from crawler.text.times import spoken_duration
from crawler.urls.origins import origin_of

# One link that never answers takes fewer tries than this.
FAILURES_IN_A_ROW = 4


class HostPatience:
    """Stops asking a host that wants, or fails for, longer than its requests' `max_wait`."""

    def __init__(self, crawler: Crawler, politeness: Politeness) -> None:
        self._politeness = politeness
        self._max_waits: dict[str, float] = {}
        # When each failure since the host's last answer happened.
        self._failures: dict[str, list[float]] = {}
        self._watch = create_looping_call(self._check_waits)
        crawler.signals.connect(self._start, scrapy_signals.spider_opened)
        crawler.signals.connect(self._watch.stop, scrapy_signals.spider_closed)
        crawler.signals.connect(self._count, signals.host_answered)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, extension(crawler, Politeness))

    def process_request(self, request: Request) -> None:
        if "max_wait" in request.meta:
            self._max_waits[origin_of(request.url)] = request.meta["max_wait"]

    def _start(self) -> None:
        self._watch.start(1)

    def _check_waits(self) -> None:
        for origin, max_wait in self._max_waits.items():
            if (wait := self._politeness.host(origin).wait) > max_wait:
                self._abandon(origin, f"the host wants a pause of {spoken_duration(wait)}")

    def _count(self, request: Request, health: Health) -> None:
        origin = origin_of(request.url)
        if "max_wait" not in request.meta:
            return
        if health not in (Health.BAD, Health.LIMITED):
            self._failures.pop(origin, None)
            return
        times = self._failures.setdefault(origin, [])
        times.append(time.monotonic())
        if len(times) >= FAILURES_IN_A_ROW and times[-1] - times[0] > request.meta["max_wait"]:
            trouble = "rate limits" if health == Health.LIMITED else "timeouts or errors"
            self._abandon(origin, f"the host gave {len(times)} {trouble} in a row")

    def _abandon(self, origin: str, reason: str) -> None:
        self._politeness.abandoned.setdefault(origin, RequestFailed(reason))
