"""Pauses a host that asks for it, and reports how every other answer bodes."""

import re
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.engine import signals
from crawler.engine.components import extension
from crawler.engine.failures import Paused, RateLimited, TemporaryFailure, classify, is_temporary
from crawler.engine.headers import retry_after
from crawler.engine.lease import leases_of
from crawler.engine.politeness.pacing import Politeness
from crawler.engine.signals import Health
from crawler.urls.origins import origin_of

# Both, in a small page: a README or a post that quotes one must not stop a crawl.
LIMIT_PAGE = (
    re.compile(rb"<h1[^>]*>\s*(?:Whoa there!|Too many requests)\s*</h1>", re.I),
    re.compile(rb"<title>\s*(?:Rate limit|Too many requests)[^<]{0,20}GitHub\s*</title>", re.I),
)
LIMIT_PAGE_BYTES = 20_000
# A request that is refused this often, each time after a pause, fails.
MAX_RATE_LIMITS = 8


class BackoffMiddleware:
    """A refused request goes to the back of its host's queue, and other hosts go on meanwhile."""

    def __init__(self, crawler: Crawler, politeness: Politeness) -> None:
        self._crawler, self._politeness = crawler, politeness

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, extension(crawler, Politeness))

    def process_response(self, request: Request, response: Response) -> Response:
        if "sent_at" not in request.meta:
            return response
        wait = retry_after(response)
        if reason := _limit_reason(response, wait):
            self._crawler.stats.inc_value("backoff/pauses")
            sent_at, learn = request.meta["sent_at"], self._politeness.is_adaptive
            # A 503 is an outage and an API states its quota; neither tells of a hidden rate.
            learn &= response.status != 503 and not request.meta.get("quota_spent")
            self._politeness.host(request.url).changes.append(
                lambda pace, now: pace.limit.refused(wait, reason, sent_at, now, learn=learn)
            )
            self._report(request, Health.LIMITED)
            self._put_back_or_fail(request, response, f"rate limited ({reason})", wait)
        elif is_temporary(response.status):
            self._report(request, Health.BAD)
        else:
            self._report(request, Health.GOOD if response.status < 300 else Health.NEUTRAL)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if "sent_at" in request.meta and isinstance(classify(exception), TemporaryFailure):
            self._report(request, Health.BAD)

    def _put_back_or_fail(
        self, request: Request, response: Response, reason: str, wait: float | None
    ) -> None:
        meta, leases = request.meta, leases_of(request)
        if meta.get("is_robots_txt"):
            raise RateLimited(reason, response.status)
        handled = getattr(self._crawler.spider, "handle_httpstatus_list", ())
        if not leases or response.status in meta.get("handle_httpstatus_list", handled):
            return
        failure = RateLimited(reason, response.status)
        if wait and wait > meta.get("max_wait", wait):
            self._politeness.abandoned[origin_of(request.url)] = failure
            raise failure
        if 0 < meta.get("max_rate_limits", MAX_RATE_LIMITS) <= leases[0].row.rate_limits + 1:
            raise failure
        raise Paused(reason, response.status)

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
