"""Says when each server may next be asked, and why not yet."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property
from secrets import token_hex
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.asyncio import create_looping_call

from crawler.config import options
from crawler.config.values import uses_our_defaults
from crawler.engine.codec import download_slot_of
from crawler.engine.failures import RequestFailed
from crawler.engine.job import Job
from crawler.engine.politeness.hosts import (
    Host,
    Hosts,
    PaceChange,
    ThrottleSettings,
    read_download_slots,
)
from crawler.engine.politeness.outages import Outages
from crawler.engine.politeness.probe import HostProbe
from crawler.engine.politeness.window import CrawlWindow
from crawler.engine.signals import Health, host_answered
from crawler.storage import Storage
from crawler.storage.schemas import HOSTS
from crawler.storage.sqlite import SQLite
from crawler.urls import host_of

PROBE_POLL_SECONDS = 0.01
HEARTBEAT_SECONDS = 0.5


class Politeness:
    """The extension that the scheduler and the middlewares ask before any request."""

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._crawler = crawler
        self._overrides = read_download_slots(settings)
        self._window = CrawlWindow.from_settings(settings)
        # When the window opens, as worked out in this minute.
        self._minute = -1
        self._opens_at = 0.0
        self.outages = Outages(options.duration(settings, "OUTAGE_TIMEOUT"))
        self.probe = HostProbe(crawler, self.outages)
        # Origins that are no longer waited for, and what their requests fail with.
        self.abandoned: dict[str, Exception] = {}
        self._heartbeat = create_looping_call(lambda: self.hosts.heartbeat())
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @cached_property
    def hosts(self) -> Hosts:
        # The adaptive throttle's extension has this mark, and may have been turned off.
        extensions = self._crawler.extensions.middlewares
        is_adaptive = any(hasattr(each, "adapts_pace") for each in extensions)
        throttle = ThrottleSettings.from_settings(self._crawler.settings, adaptive=is_adaptive)
        job = self._crawler.get_extension(Job)
        if not job or not job.plan.storage:
            return Hosts(SQLite(None, HOSTS), throttle, "", self._overrides)
        # On one machine a job has one worker at a time, which takes over from a killed one.
        worker = token_hex(8) if job.plan.is_shared else job.plan.location
        return Hosts(job.plan.storage.hosts(), throttle, worker, self._overrides)

    @cached_property
    def keeps_queue(self) -> bool:
        """Whether a crawl that can't go on stops, and leaves its requests to the next run."""
        job = self._crawler.get_extension(Job)
        is_stored = bool(job and job.plan.storage)
        return is_stored and self._crawler.settings.getbool("OUTAGE_KEEPS_QUEUE")

    def host(self, url: str, download_slot: str = "") -> Host:
        """Return the pace of a URL's host, or of the download slot that takes its place."""
        host = self.hosts.get(host_of(url))
        # A site's Crawl-delay holds for the crawler, however many proxies it has.
        if download_slot and not host.crawl_delay:
            return self.hosts.get(download_slot)
        return host

    def host_for(self, request: Request) -> Host:
        return self.host(request.url, download_slot_of(request))

    def closed_for(self) -> float:
        """Return the seconds until CRAWL_WINDOW opens, or 0 while it is open."""
        if not self._window:
            return 0.0
        now = time.time()
        if now // 60 != self._minute:
            self._minute = int(now // 60)
            self._opens_at = self._window.opens_at(now) or 0.0
        return max(self._opens_at - now, 0.0)

    def wait(self, origin: str, download_slot: str = "") -> float:
        """Return the seconds until a request to `origin` may be due."""
        if origin in self.abandoned:
            return 0.0
        return max(
            self.host(origin, download_slot).wait,
            self.closed_for(),
            self.outages.wait(origin, time.monotonic()),
            PROBE_POLL_SECONDS if origin in self.probe.in_progress else 0.0,
        )

    def has_given_up(self, origin: str) -> bool:
        """Say whether an origin has been down for longer than it is waited for."""
        outage = self.outages.current.get(origin)
        return bool(outage and outage.given_up)

    def abandon(self, origin: str, failure: Exception) -> None:
        """Stop waiting for an origin in this run, and fail its requests with `failure`."""
        self.abandoned.setdefault(origin, failure)

    def failure_of_outage(self, origin: str) -> Exception:
        """Return what a request fails with once its server's outage is not waited out."""
        outage = self.outages.current[origin]
        failure = outage.failure
        if not failure:
            return RequestFailed(outage.cause)
        # Other projects' errbacks look for Scrapy's own download errors.
        is_ours = uses_our_defaults(self._crawler.settings)
        if not is_ours and isinstance(failure.__cause__, Exception):
            return failure.__cause__
        return RequestFailed(outage.cause, cause=failure.cause)

    def report(self, request: Request, health: Health) -> None:
        """Pass on what the end of a request says of its host."""
        host = self.host_for(request)
        if health in (Health.GOOD, Health.NEUTRAL):
            host.changes.append(lambda pace, now: pace.limit.answered())
        self._crawler.signals.send_catch_log(
            host_answered, request=request, host=host, health=health
        )
        self.hosts.report(host, urgent=health in (Health.BAD, Health.LIMITED))

    def change_pace(self, url: str, change: PaceChange) -> None:
        """Apply `change(pace, now)` to a host's shared pace, before its next request."""
        host = self.host(url)
        host.changes.append(change)
        self.hosts.sync(host)

    def set_crawl_delay(self, origin: str, delay: float) -> None:
        host = self.host(origin)
        if host.crawl_delay != delay:
            host.crawl_delay = delay
            self.hosts.sync(host)

    def waits(self) -> dict[str, float]:
        """Return why the crawl, or a part of it, is waiting, and until when by the wall clock."""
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

    def _opened(self) -> None:
        self._heartbeat.start(HEARTBEAT_SECONDS, now=False)

    def _closed(self) -> None:
        if self._heartbeat.running:
            self._heartbeat.stop()
        if "hosts" in vars(self):
            self.hosts.close()


@contextmanager
def blocking_turns(
    settings: BaseSettings, storage: Storage
) -> Iterator[Callable[[str], AbstractContextManager[None]]]:
    """Give `turn(url)`, which sleeps until a host is due, to code that runs outside Scrapy."""
    window = CrawlWindow.from_settings(settings)
    throttle = ThrottleSettings.from_settings(settings, adaptive=True)
    hosts = Hosts(storage.hosts(), throttle, token_hex(8), read_download_slots(settings))

    @contextmanager
    def turn(url: str) -> Iterator[None]:
        host = hosts.get(host_of(url))
        while (window and window.opens_at(time.time())) or not hosts.acquire(host):
            if hosts.error:
                raise hosts.error
            time.sleep(min(host.wait or HEARTBEAT_SECONDS, HEARTBEAT_SECONDS))
        try:
            yield
        finally:
            hosts.release(host)
            hosts.sync(host)

    with closing(hosts):
        yield turn
