"""Knows when each server may next be asked, and why not yet."""

import time
from functools import cached_property
from secrets import token_hex
from typing import Self

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from crawler.config import options
from crawler.engine import signals
from crawler.engine.politeness.hosts import Host, Hosts
from crawler.engine.politeness.outages import Outages
from crawler.engine.politeness.pace import ThrottleSettings
from crawler.engine.signals import Health
from crawler.extensions.job import has_job
from crawler.extensions.window import CrawlWindowExtension
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.storage.schemas import HOSTS
from crawler.storage.sqlite import SQLite
from crawler.urls.origins import host_of

PROBE_POLL_SECONDS = 0.01


class Politeness:
    def __init__(
        self, crawler: Crawler, manners: ThrottleSettings, db: Database, worker: str
    ) -> None:
        self._crawler, self.manners = crawler, manners
        self.hosts = Hosts(db, manners, worker)
        self.outages = Outages(options.duration(crawler.settings, "OUTAGE_TIMEOUT"))
        # Origins whose robots.txt is being read.
        self.probing: set[str] = set()
        self._heartbeat = create_looping_call(self.hosts.keep_up)
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self._closed, scrapy_signals.spider_closed)
        crawler.signals.connect(self._count_answer, signals.host_answered)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        settings = crawler.settings
        manners = ThrottleSettings(
            delay=settings.getfloat("DOWNLOAD_DELAY"),
            max_delay=settings.getfloat("ADAPTIVE_THROTTLE_MAX_DELAY"),
            jitter=settings.getfloat("DOWNLOAD_DELAY_JITTER"),
            concurrency=settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN") or 1024,
            adaptive=settings.getbool("ADAPTIVE_THROTTLE_ENABLED"),
        )
        if not has_job(crawler):
            return cls(crawler, manners, SQLite(None, HOSTS), "")
        storage = Storage.from_settings(settings)
        # On one machine a job has one worker at a time, which takes over from a killed one.
        worker = token_hex(8) if storage.database_url else settings["JOBDIR"]
        return cls(crawler, manners, storage.hosts(), worker)

    @cached_property
    def _window(self) -> CrawlWindowExtension | None:
        return self._crawler.get_extension(CrawlWindowExtension)

    def host(self, url: str) -> Host:
        return self.hosts.get(host_of(url))

    def closed_for(self) -> float:
        return self._window.closed_for() if self._window else 0.0

    def wait(self, origin: str) -> float:
        """Seconds until a request to `origin` may be due."""
        return max(
            self.host(origin).wait,
            self.closed_for(),
            self.outages.wait(origin, time.monotonic()),
            PROBE_POLL_SECONDS * (origin in self.probing),
        )

    def is_unpaced(self, origin: str) -> bool:
        host = self.host(origin)
        return host.requests > 0 and host.gap < 0.005

    def has_given_up(self, origin: str) -> bool:
        outage = self.outages.current.get(origin)
        return bool(outage and outage.given_up)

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
        self.hosts.close()
