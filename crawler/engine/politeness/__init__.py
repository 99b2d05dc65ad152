"""When each server may next be asked, and why not yet."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property
from secrets import token_hex
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.asyncio import create_looping_call

from crawler.config import options
from crawler.config.values import uses_our_defaults
from crawler.engine.codec import download_slot_of
from crawler.engine.failures import RequestFailed
from crawler.engine.job import Job
from crawler.engine.politeness.hosts import Change, Host, Hosts, ThrottleSettings
from crawler.engine.politeness.outages import Outages
from crawler.engine.politeness.probe import HostProbe
from crawler.engine.politeness.window import CrawlWindow
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.storage.schemas import HOSTS
from crawler.storage.sqlite import SQLite
from crawler.urls import host_of

MAX_DELAY = 60
PROBE_POLL_SECONDS = 0.01
HEARTBEAT_SECONDS = 0.5
# What stands for a concurrency of 0, which is no limit.
UNLIMITED = 1024
# The jitter that Scrapy's older switches for a random delay stand for.
RANDOMIZED_JITTER = 0.5


class Politeness:
    """The extension that the scheduler and the middlewares ask before any request."""

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._crawler = crawler
        self._overrides = _slot_settings(settings)
        self._window = _window(settings)
        self._minute = -1
        self._opens_at = 0.0
        self.outages = Outages(options.duration(settings, "OUTAGE_TIMEOUT"))
        self.probe = HostProbe(crawler, self.outages)
        # Origins that are no longer waited for, and what their requests fail with.
        self.abandoned: dict[str, Exception] = {}
        self._heartbeat = create_looping_call(lambda: self.hosts.keep_up())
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
        throttle = _throttle_settings(self._crawler.settings, is_adaptive=is_adaptive)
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
        if isinstance(failure.__cause__, Exception) and not uses_our_defaults(
            self._crawler.settings
        ):
            return failure.__cause__
        return RequestFailed(outage.cause, cause=failure.cause)

    def change_pace(self, url: str, change: Change) -> None:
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
    window = _window(settings)
    throttle = _throttle_settings(settings, is_adaptive=True)
    hosts = Hosts(storage.hosts(), throttle, token_hex(8), _slot_settings(settings))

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


def _window(settings: BaseSettings) -> CrawlWindow | None:
    hours = ",".join(settings.getlist("CRAWL_WINDOW"))
    return CrawlWindow.parse(hours) if hours else None


def _throttle_settings(settings: BaseSettings, *, is_adaptive: bool) -> ThrottleSettings:
    return ThrottleSettings(
        delay=settings.getfloat("DOWNLOAD_DELAY"),
        max_delay=settings.getfloat("ADAPTIVE_THROTTLE_MAX_DELAY", MAX_DELAY),
        jitter=_jitter(settings),
        concurrency=settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN") or UNLIMITED,
        adaptive=is_adaptive,
        jitter_only_adds=uses_our_defaults(settings),
    )


def _jitter(settings: BaseSettings) -> float:
    old_priority = settings.getpriority("RANDOMIZE_DOWNLOAD_DELAY") or 0
    if old_priority > (settings.getpriority("DOWNLOAD_DELAY_JITTER") or 0):
        return RANDOMIZED_JITTER * settings.getbool("RANDOMIZE_DOWNLOAD_DELAY")
    return settings.getfloat("DOWNLOAD_DELAY_JITTER")


def _slot_settings(settings: BaseSettings) -> dict[str, dict[str, Any]]:
    """Read DOWNLOAD_SLOTS. As in Scrapy, keys that we don't know are left to plug-ins."""
    slots: dict[str, dict[str, Any]] = {}
    for name, given in settings.getdict("DOWNLOAD_SLOTS").items():
        own = slots[str(name).lower()] = {}
        if "randomize_delay" in given:
            own["jitter"] = RANDOMIZED_JITTER * bool(given["randomize_delay"])
        for key, kind in (("delay", float), ("jitter", float), ("concurrency", int)):
            try:
                if key in given:
                    own[key] = kind(given[key])
            except (TypeError, ValueError):
                raise BadUsage(f"DOWNLOAD_SLOTS: the {key} of {name} must be a number.") from None
    return slots
