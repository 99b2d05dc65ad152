"""robots.txt by RFC 9309. It also tells a server that is down from pages that are broken."""

import asyncio
import copy
import time
from dataclasses import dataclass
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from crawler.config import options
from crawler.engine import signals
from crawler.engine.failures import (
    Cause,
    Disallowed,
    Postponed,
    RequestFailed,
    Skipped,
    classify,
)
from crawler.engine.job import Job, extension
from crawler.engine.lease import leases_of
from crawler.engine.politeness import Politeness
from crawler.engine.politeness.robots import ANYONE, RobotsDownloader, Rules
from crawler.engine.signals import Health
from crawler.errors import CrawlerError
from crawler.urls.origins import origin_of

MAX_SITEMAPS = 1000
MAX_REMEMBERED = 2000
# After this many failures in a row, nothing more is asked until robots.txt answers.
FAILURES_TO_DOUBT = 3
# When to ask again, where the old rules had to be kept.
REREAD_SECONDS = 600


@dataclass(slots=True)
class Site:
    """One origin's rules, and whether it answers."""

    rules: Rules | None = None
    expires_at: float = 0.0
    failures: int = 0
    has_answered: bool = False
    reading: asyncio.Future[None] | None = None


class RobotsMiddleware:
    """No request goes out before its origin's rules are known."""

    def __init__(self, crawler: Crawler, politeness: Politeness) -> None:
        settings = crawler.settings
        self._crawler, self._politeness = crawler, politeness
        self._obey = settings.getbool("ROBOTSTXT_OBEY")
        self._max_age = max(options.duration(settings, "ROBOTSTXT_MAX_AGE"), 1)
        self._downloader = RobotsDownloader(crawler)
        self._agent = settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or ANYONE
        self._sites: dict[str, Site] = {}
        self._any_has_answered = False
        crawler.signals.connect(self._count_failures, signals.host_answered)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, extension(crawler, Politeness))

    async def process_request(self, request: Request) -> None:
        origin, is_leased = origin_of(request.url), bool(leases_of(request))
        if is_leased and (failure := self._politeness.abandoned.get(origin)):
            raise copy.copy(failure)
        if request.meta.get("dont_obey_robotstxt") or not request.url.startswith("http"):
            return
        site = self._site(origin)
        expired = self._obey and time.monotonic() >= site.expires_at
        if expired or site.failures >= FAILURES_TO_DOUBT:
            if not site.reading and not self._politeness.outages.wait(origin, time.monotonic()):
                self._politeness.probing.add(origin)
                site.reading = asyncio.ensure_future(self._read(origin, site))
            # A row waits in the scheduler, where it holds up no other host.
            if is_leased:
                raise Postponed
            if site.reading:
                await asyncio.shield(site.reading)
            if not site.rules:
                raise Skipped(f"{origin}/robots.txt can't be read")
        if self._obey and site.rules:
            if not site.rules.allow(request.url):
                raise Disallowed("disallowed by robots.txt")
            self._politeness.host(origin).crawl_delay = site.rules.delay

    def _site(self, origin: str) -> Site:
        # Entered anew, so that the least recently used comes first.
        site = self._sites.pop(origin) if origin in self._sites else Site()
        self._sites[origin] = site
        if len(self._sites) > MAX_REMEMBERED:
            del self._sites[next(iter(self._sites))]
        return site

    def _count_failures(self, request: Request, health: Health) -> None:
        if not request.meta.get("dont_obey_robotstxt"):
            site = self._site(origin_of(request.url))
            site.failures = site.failures + 1 if health is Health.BAD else 0
            site.has_answered |= health is not Health.BAD
            self._any_has_answered |= site.has_answered

    async def _read(self, origin: str, site: Site) -> None:
        try:
            rules = Rules(await self._downloader.download(origin), self._agent)
        except Postponed:
            pass
        except Exception as error:
            self._unavailable(origin, site, classify(error))
        else:
            site.rules, site.failures, site.has_answered = rules, 0, True
            site.expires_at = time.monotonic() + self._max_age
            self._any_has_answered = True
            self._politeness.outages.answered(origin)
            if self._obey:
                self._politeness.set_crawl_delay(origin, rules.delay)
            urls = rules.sitemaps[:MAX_SITEMAPS]
            self._crawler.signals.send_catch_log(signals.sitemaps_named, origin=origin, urls=urls)
        finally:
            site.reading = None
            self._politeness.probing.discard(origin)

    def _unavailable(self, origin: str, site: Site, failure: RequestFailed) -> None:
        now = time.monotonic()
        if site.rules and site.failures < FAILURES_TO_DOUBT:
            site.expires_at = now + min(REREAD_SECONDS, self._max_age)
            return
        reached = bool(failure.status)
        problem = "Can't read" if reached else "Can't reach"
        cause = f"{problem} {origin}/robots.txt: {failure.reason}"
        is_the_proxys = failure.cause is Cause.PROXY
        known = self._any_has_answered if is_the_proxys else site.has_answered
        outage = self._politeness.outages.failed(origin, cause, now, known=known, reached=reached)
        outage.download_cause = failure.cause
        # Otherwise every server that is new to us would be taken for dead, and its rows failed.
        if is_the_proxys and outage.given_up and self._politeness.keeps_queue:
            message = f"{cause}\nThe queue is kept: run the same command to continue."
            extension(self._crawler, Job).fail(CrawlerError(message))
