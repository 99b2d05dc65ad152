"""Pauses a host that asks for it, and reports how every other answer bodes."""

import re
import time
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.engine import signals
from crawler.engine.failures import (
    FORBIDDEN_STATUSES,
    Paused,
    RateLimited,
    TemporaryFailure,
    classify,
    is_temporary,
    retry_after,
)
from crawler.engine.job import extension
from crawler.engine.lease import leases_of
from crawler.engine.politeness import Politeness
from crawler.engine.politeness.probe import Blocks, Witnesses, expects
from crawler.engine.politeness.throttle import FIRST_PAUSE_SECONDS
from crawler.engine.signals import Health
from crawler.urls.origins import origin_of

# Both, in a small page: a README or a post that quotes one must not stop a crawl.
LIMIT_PAGE = (
    re.compile(rb"<h1[^>]*>\s*(?:Whoa there!|Too many requests)\s*</h1>", re.I),
    re.compile(rb"<title>\s*(?:Rate limit|Too many requests)[^<]{0,20}GitHub\s*</title>", re.I),
)
LIMIT_PAGE_BYTES = 20_000
# A request that is refused this often, though it waited each time, fails.
MAX_RATE_LIMITS = 8
# A request's own refusals, plus its host's pauses in a row, at which the witness is asked.
REFUSALS_TO_DOUBT = 3
# A URL that is singled out fails if it asks for more, so as not to hold the crawl open.
LONGEST_LONE_WAIT_SECONDS = 10


class BackoffMiddleware:
    """A refused request goes to the back of its host's queue, and other hosts go on meanwhile."""

    def __init__(self, crawler: Crawler, politeness: Politeness) -> None:
        self._crawler, self._politeness = crawler, politeness
        self._witnesses = Witnesses(crawler, politeness)
        self._blocks = Blocks(crawler, politeness, self._witnesses)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, extension(crawler, Politeness))

    async def process_response(self, request: Request, response: Response) -> Response:
        meta, status = request.meta, response.status
        if "sent_at" not in meta:
            return response
        wait = retry_after(response)
        reason = _limit_reason(response, wait)
        if meta.get("is_witness"):
            if reason:
                raise RateLimited(reason, status)
        elif reason:
            await self._limited(request, status, reason, wait)
        elif is_temporary(status):
            self._report(request, Health.BAD)
        else:
            self._report(request, Health.GOOD if status < 300 else Health.NEUTRAL)
            if status in FORBIDDEN_STATUSES:
                await self._blocks.forbidden(request, status)
            elif not meta.get("is_robots_txt"):
                self._witnesses.served(request, response)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if "sent_at" in request.meta and isinstance(classify(exception), TemporaryFailure):
            self._report(request, Health.BAD)

    async def _limited(self, request: Request, status: int, why: str, wait: float | None) -> None:
        """Put the request back or fail it, unless the spider is to have the response."""
        meta, leases = request.meta, leases_of(request)
        failure = RateLimited(f"rate limited ({why})", status)
        if not leases or expects(self._crawler, request, status):
            self._pause(request, status, why, wait)
            if meta.get("is_robots_txt"):
                raise failure
            return
        refusals, cap = leases[0].row.rate_limits + 1, meta.get("max_rate_limits")
        # A spider that sets its own cap knows its hosts better than we could guess.
        if cap is None and await self._is_singled_out(request, why, wait):
            leases[0].wait = max(wait or FIRST_PAUSE_SECONDS, 1.0)
            if leases[0].wait > LONGEST_LONE_WAIT_SECONDS:
                raise failure
        else:
            self._pause(request, status, why, wait)
            if cap is None:
                # While the host serves some, the others have only lost a race.
                refusals = min(refusals, self._witnesses.standing(origin_of(request.url)).pauses)
        if wait and wait > meta.get("max_wait", wait):
            self._politeness.abandoned[origin_of(request.url)] = failure
            raise failure
        if 0 < (MAX_RATE_LIMITS if cap is None else cap) <= refusals:
            raise failure
        raise Paused(failure.reason, status)

    async def _is_singled_out(self, request: Request, why: str, wait: float | None) -> bool:
        """Whether the host limits this URL while it serves others, so that no pause would help."""
        origin, row = origin_of(request.url), leases_of(request)[0].row
        standing, host = self._witnesses.standing(origin), self._politeness.host(origin)
        if row.key in standing.singled_out:
            return True
        if request.meta["sent_at"] < host.pace.limit.paused_at:
            return False
        # The witness is a request that the host did not invite, so first we do as it asked.
        has_waited = standing.pauses and standing.pauses + row.rate_limits >= REFUSALS_TO_DOUBT
        is_in_doubt = has_waited and (row.rate_limits or wait is None)
        if is_in_doubt and await self._witnesses.serves_others(request):
            host.changes.append(lambda pace, now: pace.limit.pardon())
            standing.first_paused_at = time.monotonic()
            if row.rate_limits:
                standing.singled_out.add(row.key)
            return bool(row.rate_limits)
        if not standing.pauses:
            standing.first_paused_at = time.monotonic()
        elif has_waited:
            cause = f"{origin} answers every request with a rate limit ({why})"
            self._politeness.outages.limited(
                origin, cause, since=standing.first_paused_at, now=time.monotonic()
            )
        standing.pauses += 1
        return False

    def _pause(self, request: Request, status: int, why: str, wait: float | None) -> None:
        self._crawler.stats.inc_value("backoff/pauses")
        sent_at, learn = request.meta["sent_at"], self._politeness.is_adaptive
        # A 503 is an outage and an API states its quota; neither tells of a hidden rate.
        learn &= status != 503 and not request.meta.get("quota_spent")
        self._politeness.host(request.url).changes.append(
            lambda pace, now: pace.limit.refused(wait, why, sent_at, now, learn=learn)
        )
        self._report(request, Health.LIMITED)

    def _report(self, request: Request, health: Health) -> None:
        host = self._politeness.host(request.url)
        self._crawler.signals.send_catch_log(
            signals.host_answered, request=request, host=host, health=health
        )
        self._politeness.hosts.report(host, urgent=health in (Health.BAD, Health.LIMITED))


def _limit_reason(response: Response, wait: float | None) -> str | None:
    if response.status == 429 or (response.status in (403, 503) and wait is not None):
        return f"HTTP {response.status}"
    body = response.body
    if len(body) < LIMIT_PAGE_BYTES and all(mark.search(body) for mark in LIMIT_PAGE):
        return "GitHub's rate-limit page"
    return None
