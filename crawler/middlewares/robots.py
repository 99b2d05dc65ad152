"""robots.txt by RFC 9309. It also tells a server that is down from pages that are broken."""

import asyncio
import copy
import re
import time
from dataclasses import dataclass
from itertools import islice
from typing import Self

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http.request import NO_CALLBACK

from crawler.config import options
from crawler.engine import signals
from crawler.engine.components import extension
from crawler.engine.failures import (
    Disallowed,
    Postponed,
    RequestFailed,
    Skipped,
    TemporaryFailure,
    classify,
)
from crawler.engine.headers import redirect_target
from crawler.engine.lease import leases_of
from crawler.engine.politeness.pacing import Politeness
from crawler.engine.signals import Health
from crawler.urls.origins import origin_of

MAX_BYTES = 500 * 1024
MAX_REDIRECTS = 5
MAX_SITEMAPS = 1000
MAX_REMEMBERED = 2000
TIMEOUT_SECONDS = 15
# After this many failures in a row, nothing more is asked until robots.txt answers.
FAILURES_TO_DOUBT = 3
# When to ask again, where the old rules had to be kept.
REREAD_SECONDS = 600


@dataclass(slots=True)
class Site:
    rules: Protego | None = None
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
        self._timeout = min(settings.getfloat("DOWNLOAD_TIMEOUT"), TIMEOUT_SECONDS)
        agent = settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or "*"
        self._agent = re.split(r"[/\s]", agent)[0]
        self._sites: dict[str, Site] = {}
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
            if not site.rules.can_fetch(request.url, self._agent):
                raise Disallowed("disallowed by robots.txt")
            self._politeness.host(origin).crawl_delay = self._crawl_delay(site.rules)

    def _site(self, origin: str) -> Site:
        # Entered anew, so that the least recently used comes first.
        site = self._sites.pop(origin) if origin in self._sites else Site()
        self._sites[origin] = site
        if len(self._sites) > MAX_REMEMBERED:
            del self._sites[next(iter(self._sites))]
        return site

    def _crawl_delay(self, rules: Protego) -> float:
        rate = rules.request_rate(self._agent)
        by_rate = rate.seconds / rate.requests if rate and rate.requests > 0 else 0
        delay = max(rules.crawl_delay(self._agent) or 0, by_rate)
        return min(delay, 24 * 3600) if delay > 0 else 0.0

    def _count_failures(self, request: Request, health: Health) -> None:
        if not request.meta.get("dont_obey_robotstxt"):
            site = self._site(origin_of(request.url))
            site.failures = site.failures + 1 if health is Health.BAD else 0
            site.has_answered |= health is not Health.BAD

    async def _read(self, origin: str, site: Site) -> None:
        try:
            rules = Protego.parse(await self._download(origin))
        except Postponed:
            pass
        except Exception as error:
            self._unavailable(origin, site, classify(error))
        else:
            site.rules, site.failures, site.has_answered = rules, 0, True
            site.expires_at = time.monotonic() + self._max_age
            self._politeness.outages.answered(origin)
            if self._obey:
                self._politeness.set_crawl_delay(origin, self._crawl_delay(rules))
            urls = list(islice(rules.sitemaps, MAX_SITEMAPS))
            self._crawler.signals.send_catch_log(signals.sitemaps_named, origin=origin, urls=urls)
        finally:
            site.reading = None
            self._politeness.probing.discard(origin)

    async def _download(self, origin: str) -> str:
        url: str | None = f"{origin}/robots.txt"
        meta = dict.fromkeys(
            (
                "is_robots_txt",
                "dont_obey_robotstxt",
                "dont_redirect",
                "dont_retry",
                "allow_offsite",
            ),
            True,
        )
        for _ in range(MAX_REDIRECTS + 1):
            request = Request(
                str(url), NO_CALLBACK, meta=meta | {"download_timeout": self._timeout}
            )
            response = await self._crawler.engine.download_async(request)
            if not 300 <= response.status < 400 or not (url := redirect_target(response)):
                break
        if response.status >= 500:
            raise TemporaryFailure(f"HTTP {response.status}", response.status)
        # No such file, or more redirects than the RFC asks us to follow: no rules.
        if response.status >= 300:
            return ""
        body = response.body
        if len(body) > MAX_BYTES:
            # Half a rule would be another rule.
            body = body[: body.rfind(b"\n", 0, MAX_BYTES + 1) + 1]
        return body.decode(
            "utf-16" if body[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace"
        )

    def _unavailable(self, origin: str, site: Site, failure: RequestFailed) -> None:
        now = time.monotonic()
        if site.rules and site.failures < FAILURES_TO_DOUBT:
            site.expires_at = now + min(REREAD_SECONDS, self._max_age)
            return
        reached = bool(failure.status)
        problem = "Can't read" if reached else "Can't reach"
        cause = f"{problem} {origin}/robots.txt: {failure.reason}"
        known = site.has_answered
        outage = self._politeness.outages.failed(origin, cause, now, known=known, reached=reached)
        outage.download_cause = failure.cause
