"""Judges each response for what it says of its server, and backs off when the server refuses."""

import re
import time
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import retry
from scrapy.http import Response

from crawler.config.values import uses_our_defaults
from crawler.engine.failures import (
    FORBIDDEN_STATUSES,
    Gone,
    Paused,
    RateLimited,
    RequestFailed,
    TemporaryFailure,
    classify,
    is_temporary,
    retry_after,
)
from crawler.engine.job import Job, extension
from crawler.engine.lease import is_ordinary, leases_of
from crawler.engine.passes import Start
from crawler.engine.politeness.extension import Politeness
from crawler.engine.politeness.probe import FIRST_PROBE_AFTER, NEXT_PROBE_AFTER
from crawler.engine.politeness.throttle import FIRST_PAUSE_SECONDS
from crawler.engine.signals import Health
from crawler.urls import origin_of

# Both, in a small page: a README or a post that quotes one must not stop a crawl.
LIMIT_PAGE = (
    re.compile(rb"<h1[^>]*>\s*(?:Whoa there!|Too many requests)\s*</h1>", re.I),
    re.compile(rb"<title>\s*(?:Rate limit|Too many requests)[^<]{0,20}GitHub\s*</title>", re.I),
)
LIMIT_PAGE_BYTES = 20_000
# A request that is refused this often, though it waited each time, fails.
MAX_RATE_LIMITS = 8
# A URL that alone is limited fails if it asks for more, so as not to hold the crawl open.
LONGEST_LONE_WAIT_SECONDS = 10


class BackoffMiddleware:
    """Sees each response before Scrapy's retries do, and reports its server's health."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._refusals = Refusals(crawler)
        self._politeness = extension(crawler, Politeness)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        meta = request.meta
        status = response.status
        if "sent_at" not in meta:
            return response
        limit = _rate_limit(response)
        if meta.get("is_probe"):
            if limit:
                raise RateLimited(limit, status)
        elif limit or status in FORBIDDEN_STATUSES:
            if not _is_handled_last(self._crawler, request, status):
                await self._refusals.handle(request, response)
        elif is_temporary(status):
            self._report_error(request)
        else:
            health = Health.GOOD if status < 300 else Health.NEUTRAL
            self._politeness.report(request, health)
            if not meta.get("is_robots_txt"):
                self._politeness.probe.note_served(request, response)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        was_sent = "sent_at" in request.meta and not request.meta.get("is_probe")
        if was_sent and isinstance(classify(exception), TemporaryFailure):
            self._report_error(request)

    def _report_error(self, request: Request) -> None:
        if request.meta.get("dont_obey_robotstxt"):
            # No probe is sent for these, so nothing could show the server to be well.
            is_strain = not is_ordinary(request)
        else:
            server = self._politeness.probe.server(origin_of(request.url))
            is_strain = server.count_error(request.url)
        health = Health.BAD if is_strain else Health.BROKEN_PAGE
        self._politeness.report(request, health)


class RefusalMiddleware:
    """Handles an ordinary request's refusal, if none of the user's middlewares has done so."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._refusals = Refusals(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        is_handled_last = _is_handled_last(self._crawler, request, response.status)
        if is_handled_last and (response.status in FORBIDDEN_STATUSES or _rate_limit(response)):
            await self._refusals.handle(request, response)
        return response


class RetryMiddleware(retry.RetryMiddleware):
    """Scrapy's retries, but for rate limits, which it would send again at once."""

    def process_response(  # type: ignore[override]
        self, request: Request, response: Response
    ) -> Request | Response:
        is_retried = response.status in self.retry_http_codes
        is_handled_last = is_retried and _is_handled_last(self.crawler, request, response.status)
        if is_handled_last and _rate_limit(response):
            return response
        return super().process_response(request, response)


class Refusals:
    """Puts a refused request back in the queue, fails it, or lets its response through."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._politeness = extension(crawler, Politeness)
        self._probe = self._politeness.probe
        self._outages = self._politeness.outages
        self._uses_our_defaults = uses_our_defaults(crawler.settings)

    async def handle(self, request: Request, response: Response) -> None:
        """Raise `Paused` or `RateLimited`, or return if the spider is to have the response."""
        limit = _rate_limit(response)
        if not limit:
            self._politeness.report(request, Health.NEUTRAL)
            await self._handle_forbidden(request, response.status)
            return
        failure = await self._handle_limit(request, response, limit)
        # In other projects an errback expects an HttpError, which Scrapy makes of the response.
        is_final = isinstance(failure, RateLimited) and is_ordinary(request)
        if failure and (self._uses_our_defaults or not is_final):
            raise failure

    async def _handle_limit(
        self, request: Request, response: Response, limit: str
    ) -> RequestFailed | None:
        meta = request.meta
        origin = origin_of(request.url)
        leases = leases_of(request)
        wait = retry_after(response)
        failure = RateLimited(f"rate limited ({limit})", response.status)
        if not leases or _is_expected(self._crawler, request, response.status):
            self._pause_host(request, response, limit)
            return failure if meta.get("is_robots_txt") else None
        self._probe.server(origin).count_answer()
        refusals = leases[0].row.rate_limits + 1
        cap = meta.get("max_rate_limits")
        own_wait = 0.0
        # A spider that sets its own cap knows its hosts better than a probe could.
        if cap is None and await self._is_limited_alone(request, limit, wait):
            own_wait = max(wait or FIRST_PAUSE_SECONDS, 1.0)
        else:
            self._pause_host(request, response, limit)
            if cap is None:
                # While the host serves some, the others have only lost a race.
                refusals = min(refusals, self._probe.server(origin).pauses)
        if wait and wait > meta.get("max_wait", wait):
            self._politeness.abandon(origin, failure)
            return failure
        if cap is None:
            cap = MAX_RATE_LIMITS
        if 0 < cap <= refusals or own_wait > LONGEST_LONE_WAIT_SECONDS:
            return failure
        return Paused(failure.reason, response.status, wait=own_wait)

    async def _is_limited_alone(self, request: Request, limit: str, wait: float | None) -> bool:
        """Say whether the host limits this URL while it serves others, so no pause would help."""
        origin = origin_of(request.url)
        row = leases_of(request)[0].row
        server = self._probe.server(origin)
        host = self._politeness.host_for(request)
        if row.key in server.limited_keys:
            return True
        if request.meta["sent_at"] < host.pace.limit.paused_at:
            return False
        # The host did not invite a probe, so first we pause as it asked.
        has_waited = server.pauses and server.pauses + row.rate_limits >= FIRST_PROBE_AFTER
        is_in_doubt = has_waited and (row.rate_limits or wait is None)
        if is_in_doubt and _is_served(await self._probe.fetch(origin)):
            host.changes.append(lambda pace, now: pace.limit.reset_backoff())
            server.first_paused_at = time.monotonic()
            if row.rate_limits:
                server.limited_keys.add(row.key)
            return bool(row.rate_limits)
        if not server.pauses:
            server.first_paused_at = time.monotonic()
        elif has_waited:
            cause = f"{origin} answers every request with a rate limit ({limit})"
            self._outages.limited(origin, cause, since=server.first_paused_at, now=time.monotonic())
        server.pauses += 1
        return False

    def _pause_host(self, request: Request, response: Response, limit: str) -> None:
        self._crawler.stats.inc_value("backoff/pauses")
        host = self._politeness.host_for(request)
        wait = retry_after(response)
        sent_at = request.meta["sent_at"]
        # A 503 is an outage and an API states its quota; neither tells of a hidden rate.
        is_hidden_rate = response.status != 503 and not request.meta.get("quota_spent")
        learn = is_hidden_rate and host.settings.adaptive
        host.changes.append(
            lambda pace, now: pace.limit.refused(wait, limit, sent_at, now, learn=learn)
        )
        self._politeness.report(request, Health.LIMITED)

    async def _handle_forbidden(self, request: Request, status: int) -> None:
        """Raise `Paused` if the server refuses every URL, so that its requests stay queued."""
        origin = origin_of(request.url)
        server = self._probe.server(origin)
        server.count_answer()
        if not self._politeness.keeps_queue or self._spider_handles(request, status):
            return
        job = extension(self._crawler, Job)
        # Another project's site may well refuse its home page, so that alone proves nothing.
        if not (server.good_page or self._uses_our_defaults or job.current.start is Start.RESUMED):
            return
        server.forbidden += 1
        # A run that was blocked leaves its good page, so the next one fails nothing to find out.
        # Stored jobs have it under this name.
        state_name = f"witness of a block by {origin}"
        earlier_url = job.state.get(state_name)
        is_due = earlier_url or server.forbidden % NEXT_PROBE_AFTER == FIRST_PROBE_AFTER
        if not (is_due or origin in self._probe.in_progress or origin in self._outages.current):
            return
        if not self._outages.wait(origin, time.monotonic()):
            url = earlier_url if earlier_url and not server.good_page else self._probe.url(origin)
            if _is_served(await self._probe.fetch(origin, url)):
                self._outages.answered(origin)
                if job.state.get(state_name):
                    job.remember(state_name, "")
                return
            job.remember(state_name, url)
            # Requests that were out together count as one try.
            if not self._outages.wait(origin, time.monotonic()):
                cause = f"{origin} answers HTTP {status} to everything, even to {url}"
                self._outages.failed(origin, cause, time.monotonic(), known=False, reached=True)
        raise Paused(f"HTTP {status}", status)

    def _spider_handles(self, request: Request, status: int) -> bool:
        """Say whether the spider has made any provision for this status."""
        settings = self._crawler.settings
        if not leases_of(request) or _is_expected(self._crawler, request, status):
            return True
        named = settings.getlist("HTTPERROR_ALLOWED_CODES") + settings.getlist("RETRY_HTTP_CODES")
        return is_ordinary(request) and bool(
            request.errback
            or request.meta.get("handle_httpstatus_all")
            or settings.getbool("HTTPERROR_ALLOW_ALL")
            or status in map(int, named)
        )


def _rate_limit(response: Response) -> str | None:
    """Name the rate limit that a response tells of, if any."""
    status = response.status
    if status == 429 or (status in (403, 503) and retry_after(response) is not None):
        return f"HTTP {status}"
    body = response.body
    if len(body) < LIMIT_PAGE_BYTES and all(mark.search(body) for mark in LIMIT_PAGE):
        return "GitHub's rate-limit page"
    return None


def _is_handled_last(crawler: Crawler, request: Request, status: int) -> bool:
    """Say whether a refusal passes the user's middlewares first, on to `RefusalMiddleware`."""
    was_sent = "sent_at" in request.meta
    return was_sent and is_ordinary(request) and not _is_expected(crawler, request, status)


def _is_expected(crawler: Crawler, request: Request, status: int) -> bool:
    """Say whether the spider has named this status as one for its callback."""
    handled = getattr(crawler.spider, "handle_httpstatus_list", ())
    return status in request.meta.get("handle_httpstatus_list", handled)


def _is_served(failure: RequestFailed | None) -> bool:
    """Say whether a probe got an answer that is no refusal and no error of the server's."""
    if failure is None or isinstance(failure, Gone):
        return True
    is_client_error = type(failure) is RequestFailed and failure.status is not None
    return is_client_error and failure.status not in FORBIDDEN_STATUSES
