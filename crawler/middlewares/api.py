"""The client for GitHub's API: a spider builds requests with it, and its middleware sends them.

A query's callback gets only a response that has data. Rate limits are waited out. Its errback
gets `QueryFailed` if a smaller query may work, and `ApiUnusable` if no query will.
"""

import logging
import time
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.settings import BaseSettings

from crawler.config import options
from crawler.engine.failures import (
    FORBIDDEN_STATUSES,
    Cause,
    Paused,
    Postponed,
    RequestFailed,
    TemporaryFailure,
    classify,
    is_temporary,
    retry_after,
    server_time,
)
from crawler.engine.job import Job, extension
from crawler.engine.politeness.extension import Politeness
from crawler.engine.politeness.hosts import Pace
from crawler.engine.politeness.throttle import LONGEST_PAUSE
from crawler.errors import CrawlerError
from crawler.github.api import (
    WHICH_TOKEN,
    BatchSize,
    FieldResult,
    endpoints,
    mentions_rate_limit,
    query_body,
    read_result,
)
from crawler.text.times import local_time
from crawler.urls import host_of, hostname_of, origin_of

logger = logging.getLogger(__name__)

API_VERSION = "2022-11-28"
# Below this share of the GraphQL quota, the rest is spread over the time until it resets.
LOW_QUOTA = 0.1
# GitHub allows queries 60 s of its time a minute, which one after another would just reach.
BUSY_SHARE = 0.75
# GitHub's advice for a secondary limit that names no time: wait a minute, then longer, then stop.
SECONDARY_WAIT_SECONDS = 60
MAX_SECONDARY_LIMITS = 7
# More failures in a row than it takes to halve a batch down to one repository and retry it.
FAILURES_OF_AN_OUTAGE = 10

_META = {
    "api": True,
    # The token must not follow a redirect, and a query that failed must not be repeated whole.
    "dont_redirect": True,
    "dont_retry": True,
    "dont_obey_robotstxt": True,
    "autothrottle_dont_adjust_delay": True,
    "handle_httpstatus_all": True,
    "handle_httpstatus_list": list(FORBIDDEN_STATUSES),
    "max_rate_limits": 0,
}


class QueryFailed(TemporaryFailure):
    """A query timed out or gave no data. The client's batch size is already smaller."""


class ApiUnusable(RequestFailed):
    """The API can't be used in this run. Raised only for a client that is not `required`."""


class ApiClient:
    """Builds requests for the API. A spider makes one as it is built, named `github_api`.

    If the API can't be used, a `required` client stops the crawl, which keeps its queue.
    """

    def __init__(
        self, settings: BaseSettings, token: str, *, largest_batch: int, required: bool
    ) -> None:
        given_url = options.base_url(settings, "GITHUB_API_URL", path_allowed=True)
        self.url, self._graphql_url = endpoints(given_url)
        self.token = token
        self.required = required
        self.batch = BatchSize(largest_batch)
        if not settings.frozen:
            _send_one_at_a_time(settings, self.url)

    def query(self, fields: Sequence[str], fragments: str = "", **arguments: Any) -> Request:
        """Return a GraphQL request for these top-level fields. `arguments` go to `Request`."""
        meta = _META | {"api_fields": len(fields)} | arguments.pop("meta", {})
        return Request(
            self._graphql_url,
            method="POST",
            headers={"Accept": "application/json", "Content-Type": "application/json"},
            body=query_body(fields, fragments),
            meta=meta,
            **arguments,
        )

    def get(self, path: str, media_type: str, **arguments: Any) -> Request:
        """Return a REST request for `path`. `arguments` go to `Request`."""
        meta = _META | arguments.pop("meta", {})
        return Request(f"{self.url}/{path}", headers={"Accept": media_type}, meta=meta, **arguments)

    def results(self, response: Response) -> list[FieldResult]:
        """Return the result of each field that a query asked for, in order."""
        result = read_result(response.body)
        assert result
        return [result.field(index) for index in range(response.meta["api_fields"])]


def _send_one_at_a_time(settings: BaseSettings, url: str) -> None:
    """Limit the API's host to one request at a time, as GitHub asks, whatever else is set."""
    slots = settings.getdict("DOWNLOAD_SLOTS")
    host = host_of(url)
    given = slots.get(host) or slots.get(hostname_of(url)) or {}
    # The engine reports a value of any other type.
    if isinstance(given, dict):
        slots[host] = given | {"concurrency": 1}
        settings.set("DOWNLOAD_SLOTS", slots, priority="cmdline")


class ApiMiddleware:
    """Adds the token to the client's requests, keeps to GitHub's limits, and sorts failures."""

    def __init__(self, client: ApiClient, job: Job, politeness: Politeness) -> None:
        self._client = client
        self._job = job
        self._politeness = politeness
        self._origin = origin_of(client.url)
        self._has_answered = False
        self._failures_in_a_row = 0
        self._secondary_limits_in_a_row = 0
        self._unusable_because: str | None = None
        # On the monotonic clock.
        self._rest_quota_resets_at = 0.0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        client = getattr(crawler.spider, "github_api", None)
        if not isinstance(client, ApiClient):
            raise NotConfigured
        return cls(client, extension(crawler, Job), extension(crawler, Politeness))

    def process_request(self, request: Request) -> None:
        if not request.meta.get("api") or origin_of(request.url) != self._origin:
            return
        if self._unusable_because:
            raise ApiUnusable(self._unusable_because)
        if request.method == "GET":
            self._wait_for_rest_quota(request)
        # It is taken off again on return, so that no job stores it.
        request.headers["Authorization"] = f"Bearer {self._client.token}"
        request.headers["X-GitHub-Api-Version"] = API_VERSION

    def process_response(self, request: Request, response: Response) -> Response:
        if not request.meta.get("api"):
            return response
        request.headers.pop("Authorization", None)
        status = response.status
        # A 401's headers may tell of a spent quota, which a new token must not inherit.
        if status == 401:
            raise self._give_up(f"GitHub rejected GITHUB_TOKEN (HTTP 401). {WHICH_TOKEN}")
        quota = _Quota.of(response)
        is_query = request.method == "POST"
        if is_query:
            self._pace_queries(request, quota)
        elif quota.remaining == 0:
            self._note_spent_rest_quota(quota)

        result = read_result(response.body) if is_query else None
        if _is_rate_limit_status(response) or (result and result.is_rate_limit):
            self._note_success()
            return self._as_429(request, response, quota)
        self._secondary_limits_in_a_row = 0
        if is_temporary(status):
            raise self._failure(request, TemporaryFailure(f"HTTP {status}", status))
        if is_query and status >= 300:
            raise self._give_up(
                f"{request.url} answered HTTP {status}. "
                "Check GITHUB_API_URL, any proxy, and what GITHUB_TOKEN may do."
            )
        if (is_query and not result) or _is_a_web_page(response):
            cause = f"{request.url} answers, but not as GitHub's API does. Is a proxy in the way?"
            raise self._outage(cause, known=False, reached=True)
        if result and not result.data:
            raise self._failure(request, TemporaryFailure(result.message, status))
        self._note_success()
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if not request.meta.get("api"):
            return
        request.headers.pop("Authorization", None)
        failure = classify(exception, request)
        is_too_large = request.method == "POST" and failure.cause is Cause.OVERSIZED
        if isinstance(failure, TemporaryFailure) or is_too_large:
            raise self._failure(request, failure)

    # Failures

    def _note_success(self) -> None:
        self._has_answered = True
        self._failures_in_a_row = 0
        self._politeness.outages.answered(self._origin)

    def _failure(self, request: Request, failure: RequestFailed) -> RequestFailed:
        """Count a failed request, and return what to raise for it."""
        self._failures_in_a_row += 1
        # A query can be too slow or too large, but it can't make a server refuse to connect.
        caused_by_queries = (Cause.TIMED_OUT, Cause.CUT_OFF, Cause.BROKEN, Cause.OVERSIZED)
        if not failure.status and failure.cause not in caused_by_queries:
            cause = f"Can't reach {self._client.url}: {failure.reason}"
            return self._outage(cause, known=self._has_answered, reached=False)
        if self._failures_in_a_row >= FAILURES_OF_AN_OUTAGE:
            cause = f"Can't use {self._client.url}: {failure.reason}"
            self._outage(cause, known=self._has_answered, reached=True)
        # Done here, because the next query is put together before the spider hears of this one.
        self._client.batch.update(asked=request.meta.get("api_fields", 1), answered=0)
        return QueryFailed(failure.reason, failure.status, failure.cause)

    def _outage(self, cause: str, *, known: bool, reached: bool) -> RequestFailed:
        """Have the engine wait for the API to come back. Returns what to raise meanwhile."""
        if not self._client.required:
            return self._give_up(cause)
        outages = self._politeness.outages
        outages.failed(self._origin, cause, time.monotonic(), known=known, reached=reached)
        return Postponed()

    def _give_up(self, message: str) -> RequestFailed:
        """Send no more requests to the API in this run. Returns what to raise for this one."""
        if self._client.required:
            self._job.fail(CrawlerError(message))
            return Postponed()
        self._unusable_because = message
        return ApiUnusable(message)

    # Limits

    def _pace_queries(self, request: Request, quota: "_Quota") -> None:
        """Set the gap before the next request, by this query's duration and the quota left."""
        gap = request.meta.get("download_latency", 0.0) / BUSY_SHARE
        if quota.remaining and quota.remaining < quota.limit * LOW_QUOTA:
            gap = max(gap, quota.seconds_to_reset / (quota.remaining + 1))

        def change(pace: Pace, now: float) -> None:
            pace.quota_gap = gap
            if quota.remaining == 0:
                pace.limit.refused(quota.seconds_to_reset, "API quota spent", now, now, learn=False)

        self._politeness.change_pace(request.url, change)

    def _note_spent_rest_quota(self, quota: "_Quota") -> None:
        wait = min(quota.seconds_to_reset, LONGEST_PAUSE)
        self._rest_quota_resets_at = time.monotonic() + wait
        until = local_time(time.time() + wait)
        logger.warning("The REST quota is spent. READMEs that need it wait until %s.", until)

    def _wait_for_rest_quota(self, request: Request) -> None:
        """Put a REST request back until its quota resets. Queries go on meanwhile."""
        wait = self._rest_quota_resets_at - time.monotonic()
        if wait > 0:
            raise Paused("the REST quota is spent", wait=wait)

    def _as_429(self, request: Request, response: Response, quota: "_Quota") -> Response:
        """Return a rate limit of any form as the 429 that the engine's backoff waits out."""
        if request.method == "GET":
            self._wait_for_rest_quota(request)
        request.meta["quota_spent"] = quota.remaining == 0
        if quota.remaining == 0:
            usual_wait = quota.seconds_to_reset
        else:
            usual_wait = SECONDARY_WAIT_SECONDS * 2**self._secondary_limits_in_a_row
            self._secondary_limits_in_a_row += 1
        if self._secondary_limits_in_a_row >= MAX_SECONDARY_LIMITS:
            self._give_up("GitHub keeps answering with a secondary rate limit. Try again later.")
        wait = retry_after(response) or usual_wait
        return Response(response.url, status=429, headers={"Retry-After": str(wait)})


class _Quota(NamedTuple):
    """A quota as a response's headers give it. `remaining` is None if they don't."""

    remaining: int | None = None
    limit: int = 0
    seconds_to_reset: float = 0.0

    @classmethod
    def of(cls, response: Response) -> Self:
        try:
            remaining = int(response.headers.get("x-ratelimit-remaining") or b"")
            reset = int(response.headers.get("x-ratelimit-reset") or b"")
            limit = int(response.headers.get("x-ratelimit-limit") or 0)
        except ValueError:
            return cls()
        # The extra second is for clocks that are read to the second.
        return cls(remaining, limit, max(reset - server_time(response), 0) + 1)


def _is_rate_limit_status(response: Response) -> bool:
    if response.status != 403:
        return response.status == 429
    is_spent = response.headers.get("x-ratelimit-remaining") == b"0"
    return is_spent or "Retry-After" in response.headers or mentions_rate_limit(response.body)


def _is_a_web_page(response: Response) -> bool:
    """Tell a proxy's page from a rendered README, which has GitHub's media type or request id."""
    is_html = (response.headers.get("Content-Type") or b"").lower().startswith(b"text/html")
    return is_html and "X-GitHub-Request-Id" not in response.headers
