"""When each server may next be asked, and why not yet."""

import time
from functools import cached_property
from secrets import token_hex
from typing import Self

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from crawler.config import options
from crawler.engine import signals
from crawler.engine.failures import RequestFailed
from crawler.engine.job import Job
from crawler.engine.politeness.hosts import Change, Host, Hosts, ThrottleSettings
from crawler.engine.politeness.outages import Outages
from crawler.engine.politeness.window import CrawlWindow
from crawler.engine.signals import Health
from crawler.errors import BadUsage
from crawler.storage.schemas import HOSTS
from crawler.storage.sqlite import SQLite
from crawler.urls.origins import host_of

PROBE_POLL_SECONDS = 0.01
SLOT_SETTINGS = {"delay": float, "jitter": float, "concurrency": int}


class Politeness:
    """The extension that the scheduler and the middlewares ask before any request."""

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._crawler = crawler
        # The adaptive throttle sets this, before the first request.
        self.is_adaptive = False
        self._overrides = _slot_settings(settings.getdict("DOWNLOAD_SLOTS"))
        hours = ",".join(settings.getlist("CRAWL_WINDOW"))
        self._window = CrawlWindow.parse(hours) if hours else None
        self._minute, self._opens_at = -1, 0.0
        self.outages = Outages(options.duration(settings, "OUTAGE_TIMEOUT"))
        # Origins whose robots.txt or witness is being read.
        self.probing: set[str] = set()
        # Origins that are no longer waited for, and what their requests fail with.
        self.abandoned: dict[str, RequestFailed] = {}
        self._heartbeat = create_looping_call(lambda: self.hosts.keep_up())
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self._closed, scrapy_signals.spider_closed)
        crawler.signals.connect(self._count_answer, signals.host_answered)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @cached_property
    def hosts(self) -> Hosts:
        settings = self._crawler.settings
        throttle = ThrottleSettings(
            delay=settings.getfloat("DOWNLOAD_DELAY"),
            max_delay=settings.getfloat("ADAPTIVE_THROTTLE_MAX_DELAY"),
            jitter=settings.getfloat("DOWNLOAD_DELAY_JITTER"),
            concurrency=settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN") or 1024,
            adaptive=self.is_adaptive,
        )
        job = self._crawler.get_extension(Job)
        if not job or not (storage := job.plan.storage):
            return Hosts(SQLite(None, HOSTS), throttle, "", self._overrides)
        # On one machine a job has one worker at a time, which takes over from a killed one.
        worker = token_hex(8) if storage.database_url else job.plan.location
        return Hosts(storage.hosts(), throttle, worker, self._overrides)

    @cached_property
    def keeps_queue(self) -> bool:
        """Whether a crawl that can't go on stops, and leaves its requests to the next run."""
        job = self._crawler.get_extension(Job)
        is_stored = bool(job and job.plan.storage)
        return is_stored and self._crawler.settings.getbool("OUTAGE_KEEPS_QUEUE")

    def host(self, url: str) -> Host:
        return self.hosts.get(host_of(url))

    def closed_for(self) -> float:
        """Seconds until CRAWL_WINDOW opens; 0 while it is open."""
        if not self._window:
            return 0.0
        now = time.time()
        if now // 60 != self._minute:
            self._minute, self._opens_at = int(now // 60), self._window.opens_at(now) or 0.0
        return max(self._opens_at - now, 0.0)

    def wait(self, origin: str) -> float:
        """Seconds until a request to `origin` may be due."""
        if origin in self.abandoned:
            return 0.0
        return max(
            self.host(origin).wait,
            self.closed_for(),
            self.outages.wait(origin, time.monotonic()),
            PROBE_POLL_SECONDS * (origin in self.probing),
        )

    def is_unpaced(self, origin: str) -> bool:
        host = self.host(origin)
        return (host.requests > 0 and host.delay < 0.005) or origin in self.abandoned

    def has_given_up(self, origin: str) -> bool:
        outage = self.outages.current.get(origin)
        return bool(outage and outage.given_up)

    def abandon(self, origin: str, failure: RequestFailed) -> None:
        """Stop waiting for an origin in this run, and fail its requests with `failure`."""
        self.abandoned.setdefault(origin, failure)

    def change_pace(self, url: str, change: Change) -> None:
        """Apply `change(pace, now)` to a host's shared pace, before its next request."""
        host = self.host(url)
        host.changes.append(change)
        self.hosts.sync(host)

    def set_crawl_delay(self, origin: str, delay: float) -> None:
        host = self.host(origin)
        host.crawl_delay = delay
        self.hosts.sync(host)

    def waits(self) -> dict[str, float]:
        """Why the crawl, or a part of it, is waiting, and until when by the wall clock."""
        now = time.time()
        if closed := self.closed_for():
            return {"outside CRAWL_WINDOW": now + closed}
        waits = {
            f"{host.name} paused by a rate limit ({host.pace.limit.reason})": host.paused_until
            for host in self.hosts.known.values()
            if host.paused_until > now
        }
        for origin, outage in self.outages.current.items():
            if not outage.given_up:
                waits[outage.cause] = now + self.outages.wait(origin, time.monotonic())
        return waits

    def _count_answer(self, host: Host, health: Health) -> None:
        if health in (Health.GOOD, Health.NEUTRAL):
            host.changes.append(lambda pace, now: pace.limit.answered())

    def _opened(self) -> None:
        self._heartbeat.start(0.5, now=False)

    def _closed(self) -> None:
        if self._heartbeat.running:
            self._heartbeat.stop()
        if "hosts" in vars(self):
            self.hosts.close()


def _slot_settings(slots: dict[str, dict[str, str]]) -> dict[str, dict[str, float]]:
    try:
        return {
            host.lower(): {name: SLOT_SETTINGS[name](value) for name, value in own.items()}
            for host, own in slots.items()
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        names = ", ".join(SLOT_SETTINGS)
        raise BadUsage(f"DOWNLOAD_SLOTS must give each host name a dict of: {names}.") from None
