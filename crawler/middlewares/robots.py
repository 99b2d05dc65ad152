"""Holds a request back until its server's robots.txt is known, and while its server is down."""

import asyncio
import copy
import time
from dataclasses import dataclass
from typing import Self

from cachetools import LRUCache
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
    TemporaryFailure,
    classify,
)
from crawler.engine.job import Job, extension
from crawler.engine.lease import leases_of
from crawler.engine.politeness.extension import Politeness
from crawler.engine.politeness.outages import QUEUE_IS_KEPT
from crawler.engine.politeness.probe import FIRST_PROBE_AFTER, MAX_SERVERS, NEXT_PROBE_AFTER
from crawler.engine.politeness.robots import ANYONE, RobotsDownloader, Rules
from crawler.errors import CrawlerError
from crawler.urls import origin_of

MAX_SITEMAPS = 1000
# When to ask again, where the old rules had to be kept.
REREAD_SECONDS = 600


@dataclass(slots=True)
class OriginRules:
    """One origin's rules."""

    rules: Rules | None = None
    expires_at: float = 0.0
    checking: asyncio.Future[None] | None = None


class RobotsMiddleware:
    """Obeys robots.txt, and after a run of errors checks that the server is still there."""

    def __init__(self, crawler: Crawler, politeness: Politeness) -> None:
        settings = crawler.settings
        self._crawler = crawler
        self._politeness = politeness
        self._probe = politeness.probe
        self._obey = settings.getbool("ROBOTSTXT_OBEY")
        self._max_age = max(options.duration(settings, "ROBOTSTXT_MAX_AGE"), 1)
        self._downloader = RobotsDownloader(crawler)
        self._agent = settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or ANYONE
        self._sites: LRUCache[str, OriginRules] = LRUCache(MAX_SERVERS)
        self._any_has_answered = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, extension(crawler, Politeness))

    async def process_request(self, request: Request) -> None:
        origin = origin_of(request.url)
        leases = leases_of(request)
        if leases and origin in self._politeness.abandoned:
            raise copy.copy(self._politeness.abandoned[origin])
        # The frontier can't keep this request until its server is back.
        if leases and leases[0].request and self._politeness.has_given_up(origin):
            raise copy.copy(self._politeness.failure_of_outage(origin))
        if request.meta.get("dont_obey_robotstxt") or not request.url.startswith("http"):
            return
        site = self._sites.get(origin) or self._sites.setdefault(origin, OriginRules())
        server = self._probe.server(origin)
        self._any_has_answered |= server.has_answered
        if (self._needs_rules(site) or server.needs_probe) and not request.meta.get("is_probe"):
            if not site.checking and not self._politeness.outages.wait(origin, time.monotonic()):
                self._probe.in_progress.add(origin)
                site.checking = asyncio.ensure_future(self._check(origin, site))
            # A row waits in the scheduler, where it holds up no other host.
            if leases:
                raise Postponed
            if site.checking:
                await asyncio.shield(site.checking)
        if not self._obey:
            return
        if not site.rules:
            raise Skipped(f"{origin}/robots.txt can't be read")
        if not site.rules.allow(request.url):
            self._crawler.stats.inc_value("robotstxt/forbidden")
            raise Disallowed("disallowed by robots.txt")
        self._politeness.set_crawl_delay(origin, site.rules.delay)

    def _needs_rules(self, site: OriginRules) -> bool:
        return self._obey and time.monotonic() >= site.expires_at

    async def _check(self, origin: str, site: OriginRules) -> None:
        server = self._probe.server(origin)
        # For a few URLs that fail, robots.txt will do, and no page is fetched twice.
        has_many_errors = len(server.failed_urls) >= NEXT_PROBE_AFTER
        try:
            if server.good_page and has_many_errors and not self._needs_rules(site):
                await self._check_good_page(origin)
            else:
                await self._check_robots_txt(origin, site)
        finally:
            site.checking = None
            self._probe.in_progress.discard(origin)

    async def _check_good_page(self, origin: str) -> None:
        failure = await self._probe.fetch(origin)
        if isinstance(failure, TemporaryFailure):
            self._note_outage(origin, self._probe.url(origin), failure)
        elif not isinstance(failure, Postponed):
            self._note_answer(origin, by_good_page=True)

    async def _check_robots_txt(self, origin: str, site: OriginRules) -> None:
        try:
            rules = Rules(await self._downloader.download(origin), self._agent)
        except Postponed:
            return
        except Exception as error:
            failure = classify(error)
            server = self._probe.server(origin)
            if not self._obey and failure.status:
                # It may answer so for any path that it does not know.
                if server.good_page and len(server.failed_urls) >= FIRST_PROBE_AFTER:
                    await self._check_good_page(origin)
                else:
                    self._note_answer(origin, by_good_page=False)
            elif site.rules and not server.needs_probe:
                site.expires_at = time.monotonic() + min(REREAD_SECONDS, self._max_age)
            else:
                self._note_outage(origin, f"{origin}/robots.txt", failure)
            return
        site.rules = rules
        site.expires_at = time.monotonic() + self._max_age
        self._note_answer(origin, by_good_page=False)
        if self._obey:
            self._politeness.set_crawl_delay(origin, rules.delay)
        urls = rules.sitemaps[:MAX_SITEMAPS]
        self._crawler.signals.send_catch_log(signals.sitemaps_named, origin=origin, urls=urls)

    def _note_answer(self, origin: str, *, by_good_page: bool) -> None:
        server = self._probe.server(origin)
        if not server.needs_probe:
            server.count_answer()
        else:
            server.pass_probe(by_good_page=by_good_page)
        if server.is_well:
            self._politeness.change_pace(origin, lambda pace, now: pace.throttle.start_afresh())
        self._any_has_answered = True
        self._politeness.outages.answered(origin)

    def _note_outage(self, origin: str, url: str, failure: RequestFailed) -> None:
        reached = bool(failure.status)
        problem = "Can't read" if reached else "Can't reach"
        cause = f"{problem} {url}: {failure.reason}"
        is_the_proxys = failure.cause is Cause.PROXY
        known = self._any_has_answered if is_the_proxys else self._probe.server(origin).has_answered
        outage = self._politeness.outages.failed(
            origin, cause, time.monotonic(), known=known, reached=reached, failure=failure
        )
        # Otherwise every server that is new to us would be taken for dead, and its rows failed.
        if is_the_proxys and outage.given_up and self._politeness.keeps_queue:
            extension(self._crawler, Job).fail(CrawlerError(f"{cause}. {QUEUE_IS_KEPT}"))
