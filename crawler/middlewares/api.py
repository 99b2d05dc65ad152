"""GitHub's API rules: where the token goes, the quota, and limits that come as other statuses."""

import logging
import time
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawler.engine.components import extension
from crawler.engine.failures import (
    Cause,
    Paused,
    Postponed,
    TemporaryFailure,
    classify,
    is_temporary,
)
from crawler.engine.headers import retry_after
from crawler.engine.job import Job
from crawler.engine.lease import leases_of
from crawler.engine.politeness.pacing import Politeness
from crawler.errors import CrawlerError
from crawler.github.api_answers import read_answer, speaks_of_a_limit
from crawler.middlewares.api_quota import Quotas
from crawler.spiders.api_source import WHICH_TOKEN, ApiSource, token_from_environment
from crawler.text.times import local_time
from crawler.urls.origins import origin_of

logger = logging.getLogger(__name__)

API_VERSION = "2022-11-28"
# GitHub's advice for a secondary limit that names no time: a minute, then longer.
SECONDARY_WAIT_SECONDS = 60
# GitHub asks clients to stop after some number of them in a row.
MAX_SECONDARY_LIMITS = 7
# More failures in a row than it takes to halve a batch down to one repository and retry it.
FAILURES_OF_AN_OUTAGE = 10


class ApiMiddleware:
    """Lets only the API's own answers reach the spider, and pauses or stops for the rest."""

    def __init__(self, api: ApiSource, job: Job, politeness: Politeness) -> None:
        self._api, self._url, self._job, self._politeness = api, api.url, job, politeness
        self._origin, self._token = origin_of(api.url), token_from_environment()
        self._quotas, self._told_until = Quotas(politeness), 0.0
        self._has_answered = False
        self._failures = self._secondary_limits = 0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (api := getattr(crawler.spider, "api_source", None)):
            raise NotConfigured
        return cls(api, extension(crawler, Job), extension(crawler, Politeness))

    def process_request(self, request: Request) -> None:
        if not request.meta.get("api") or origin_of(request.url) != self._origin:
            return
        if request.method == "GET" and self._quotas.rest_wait:
            raise self._wait_for_rest(request)
        # These requests never follow a redirect, and the token is taken off again on return.
        request.headers["Authorization"] = f"Bearer {self._token}"
        request.headers["X-GitHub-Api-Version"] = API_VERSION

    def process_response(self, request: Request, response: Response) -> Response:
        if not request.meta.get("api"):
            return response
        request.headers.pop("Authorization", None)
        status, is_query = response.status, request.method == "POST"
        # First, since its headers may tell of a spent quota, which a mended token would inherit.
        if status == 401:
            raise self._stop(f"GitHub rejected GITHUB_TOKEN (HTTP 401). {WHICH_TOKEN}")
        until_reset = self._quotas.heed(request, response)
        answer = read_answer(response.body) if is_query else None
        if _is_limit_status(response) or (answer and answer.is_limit):
            self._answered()
            return self._as_429(request, response, until_reset)
        self._secondary_limits = 0
        if is_temporary(status):
            self._failed(request, TemporaryFailure(f"HTTP {status}", status))
        elif is_query and status >= 300:
            raise self._stop(
                f"{request.url} answered HTTP {status}. "
                "Check GITHUB_API_URL, any proxy, and what GITHUB_TOKEN may do."
            )
        elif not answer if is_query else _is_a_web_page(response):
            cause = f"{request.url} answers, but not as GitHub's API does. Is a proxy in the way?"
            self._outage(cause, known=False, reached=True)
            raise Postponed
        elif answer and not answer.data:
            self._failed(request, TemporaryFailure(answer.message, status))
        else:
            self._answered()
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if request.meta.get("api"):
            request.headers.pop("Authorization", None)
            if isinstance(classify(exception), TemporaryFailure):
                self._failed(request, exception)

    def _answered(self) -> None:
        self._has_answered, self._failures = True, 0
        self._politeness.outages.answered(self._origin)

    def _failed(self, request: Request, error: Exception) -> None:
        failure = classify(error, request)
        # A query can be too slow, or break off; it can't make a server refuse to connect.
        reached = failure.status or failure.cause in (Cause.TIMED_OUT, Cause.CUT_OFF, Cause.BROKEN)
        self._failures += 1
        if not reached or self._failures >= FAILURES_OF_AN_OUTAGE:
            cause = f"Can't {'use' if reached else 'reach'} {self._url}: {failure.reason}"
            self._outage(cause, known=self._has_answered, reached=bool(reached))
        if not reached:
            raise Postponed
        # Here, because the next query is put together before the spider hears of this one.
        self._api.batch.too_many(len(leases_of(request)))

    def _outage(self, cause: str, *, known: bool, reached: bool) -> None:
        outages = self._politeness.outages
        outages.failed(self._origin, cause, time.monotonic(), known=known, reached=reached)

    def _stop(self, message: str) -> Postponed:
        self._job.fail(CrawlerError(message))
        return Postponed()

    def _wait_for_rest(self, request: Request) -> Paused:
        (lease,), wait = leases_of(request), self._quotas.rest_wait
        if time.monotonic() >= self._told_until:
            self._told_until = time.monotonic() + wait
            until = local_time(time.time() + wait)
            logger.warning("The REST quota is spent. READMEs that need it wait until %s.", until)
        lease.wait = wait
        return Paused("the REST quota is spent")

    def _as_429(self, request: Request, response: Response, until_reset: float | None) -> Response:
        if until_reset and request.method == "GET":
            raise self._wait_for_rest(request)
        wait = retry_after(response) or until_reset
        wait = wait or SECONDARY_WAIT_SECONDS * 2**self._secondary_limits
        self._secondary_limits += until_reset is None
        if self._secondary_limits >= MAX_SECONDARY_LIMITS:
            self._stop("GitHub keeps answering with a secondary rate limit. Try again later.")
        request.meta["quota_spent"] = until_reset is not None
        return Response(response.url, status=429, headers={"Retry-After": str(wait)})


def _is_limit_status(response: Response) -> bool:
    if response.status == 403:
        spent = response.headers.get("x-ratelimit-remaining") == b"0"
        return spent or "Retry-After" in response.headers or speaks_of_a_limit(response.body)
    return response.status == 429


def _is_a_web_page(response: Response) -> bool:
    """A rendered README is HTML too, but has a media type or a request id of GitHub's."""
    is_html = (response.headers.get("Content-Type") or b"").lower().startswith(b"text/html")
    return is_html and "X-GitHub-Request-Id" not in response.headers
