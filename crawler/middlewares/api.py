"""GitHub's API rules: where the token goes, the quota, and limits that come as other statuses."""

import re
import time
from contextlib import suppress
from typing import Self

import orjson
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawler.engine.components import extension
from crawler.engine.failures import Cause, Postponed, TemporaryFailure, classify
from crawler.engine.headers import retry_after, server_time
from crawler.engine.job import Job
from crawler.engine.lease import leases_of
from crawler.engine.politeness.pace import Pace
from crawler.engine.politeness.pacing import Politeness
from crawler.errors import CrawlerError
from crawler.spiders.api_source import ApiSource, token_from_environment
from crawler.urls.origins import origin_of

API_VERSION = "2022-11-28"
# GitHub's advice for a secondary limit that names no time: a minute, then longer.
SECONDARY_WAIT_SECONDS = 60
# GitHub asks clients to stop after some number of them in a row.
MAX_SECONDARY_LIMITS = 7
# Below this share of the quota, the rest is spread over the time until it resets.
LOW_QUOTA = 0.1
# More failures in a row than it takes to halve a batch down to one repository and retry it.
FAILURES_OF_AN_OUTAGE = 10


class ApiMiddleware:
    def __init__(self, api: ApiSource, job: Job, politeness: Politeness) -> None:
        self._api, self._url, self._job, self._politeness = api, api.url, job, politeness
        self._origin, self._token = origin_of(api.url), token_from_environment()
        self._has_answered = False
        self._failures = self._secondary_limits = 0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (api := getattr(crawler.spider, "api_source", None)):
            raise NotConfigured
        return cls(api, extension(crawler, Job), extension(crawler, Politeness))

    def process_request(self, request: Request) -> None:
        # These requests never follow a redirect, and the token is taken off again on return.
        if request.meta.get("api") and request.url.startswith(f"{self._url}/"):
            request.headers["Authorization"] = f"Bearer {self._token}"
            request.headers["X-GitHub-Api-Version"] = API_VERSION

    def process_response(self, request: Request, response: Response) -> Response:
        if not request.meta.get("api"):
            return response
        request.headers.pop("Authorization", None)
        if response.status >= 500:
            self._failed(request, f"HTTP {response.status}", certain=False)
            return response
        self._has_answered, self._failures = True, 0
        self._politeness.outages.answered(self._origin)
        until_reset = self._heed_quota(response)
        if _is_limited(response):
            return self._as_429(request, response, until_reset)
        self._secondary_limits = 0
        if response.status == 401:
            raise self._stop("GitHub rejected GITHUB_TOKEN (HTTP 401). Is it right, and current?")
        if request.method == "POST" and 300 <= response.status < 500 and response.status != 408:
            raise self._stop(
                f"{request.url} answered HTTP {response.status}. "
                "Check GITHUB_API_URL and what GITHUB_TOKEN may do."
            )
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if request.meta.get("api"):
            request.headers.pop("Authorization", None)
            failure = classify(exception)
            if isinstance(failure, TemporaryFailure):
                # A query can be too slow, or break off; it can't make a server refuse to connect.
                certain = failure.cause not in (Cause.TIMED_OUT, Cause.CUT_OFF, Cause.BROKEN)
                self._failed(request, failure.reason, certain=certain)

    def _failed(self, request: Request, reason: str, *, certain: bool) -> None:
        self._failures += 1
        if certain or self._failures >= FAILURES_OF_AN_OUTAGE:
            self._politeness.outages.failed(
                self._origin,
                f"Can't reach {self._url}: {reason}",
                time.monotonic(),
                known=self._has_answered,
                reached=not certain,
            )
        if certain:
            raise Postponed
        # Here, because the next query is put together before the spider hears of this one.
        self._api.halve(len(leases_of(request)))

    def _stop(self, message: str) -> Postponed:
        self._job.fail(CrawlerError(message))
        return Postponed()

    def _heed_quota(self, response: Response) -> float | None:
        """Pace by the headers. Returns the seconds until the reset, if the quota is spent."""
        try:
            remaining, reset = (
                int(response.headers.get(f"x-ratelimit-{name}") or b"")
                for name in ("remaining", "reset")
            )
            limit = int(response.headers.get("x-ratelimit-limit") or 0)
        except ValueError:
            return None
        # The extra second is for clocks that are read to the second.
        seconds = max(reset - server_time(response), 0) + 1

        def heed(pace: Pace, now: float) -> None:
            pace.quota_gap = seconds / (remaining + 1) if 0 < remaining < limit * LOW_QUOTA else 0
            if not remaining:
                pace.limit.refused(seconds, "API quota spent", now, now, learn=False)

        host = self._politeness.host(self._url)
        host.changes.append(heed)
        self._politeness.hosts.report(host, urgent=True)
        return None if remaining else seconds

    def _as_429(self, request: Request, response: Response, until_reset: float | None) -> Response:
        wait = retry_after(response) or until_reset
        wait = wait or SECONDARY_WAIT_SECONDS * 2**self._secondary_limits
        self._secondary_limits += until_reset is None
        if self._secondary_limits >= MAX_SECONDARY_LIMITS:
            self._job.fail(
                CrawlerError("GitHub keeps answering with a secondary rate limit. Try again later.")
            )
        request.meta["quota_spent"] = until_reset is not None
        return Response(response.url, status=429, headers={"Retry-After": str(wait)})


def _is_limited(response: Response) -> bool:
    if response.status == 429:
        return True
    if response.status == 403:
        spent = response.headers.get("x-ratelimit-remaining") == b"0"
        return spent or "Retry-After" in response.headers or _speaks_of_a_limit(response.body)
    # A README can speak of rate limits too, so only an answer's errors count.
    if (
        response.status == 200
        and response.url.endswith("/graphql")
        and b'"errors"' in response.body
    ):
        with suppress(ValueError, AttributeError, TypeError):
            errors = orjson.loads(response.body).get("errors") or ()
            return any(
                _speaks_of_a_limit(orjson.dumps(error)) and error.get("type") != "NOT_FOUND"
                for error in errors
            )
    return False


def _speaks_of_a_limit(text: bytes) -> bool:
    return re.search(rb"rate limit|RATE_LIMIT|abuse detection", text, re.I) is not None
