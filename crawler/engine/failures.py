"""The ways in which a request ends without a page, and what a response's headers say of it."""

import math
import re
import string
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from enum import Enum
from urllib.parse import quote

from OpenSSL import SSL
from scrapy import Request, exceptions
from scrapy.core.downloader.handlers.http11 import TunnelError
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from service_identity import CertificateError, VerificationError
from twisted.internet.error import ConnectError
from twisted.python.failure import Failure

from crawler.engine.frontier import Row
from crawler.engine.lease import Again, LeaseOutcome
from crawler.errors import TOO_LARGE, BrokenBody, LimitExceeded, PrivateAddress
from crawler.storage.outcomes import Outcome
from crawler.urls import host_of, normalize_url

GONE_STATUSES = (404, 410, 451)
FORBIDDEN_STATUSES = (401, 403)
PROXY_LOGIN_STATUS = 407
VERIFY_FAILED = "certificate verify failed"


class Cause(Enum):
    """What went wrong with a download that gave no status."""

    TIMED_OUT = "timed out"
    HOST_NOT_FOUND = "host name not found"
    REFUSED = "connection refused"
    CUT_OFF = "body cut off"
    BROKEN = "connection broken"
    UNTRUSTED = "TLS certificate not trusted"
    TLS_ERROR = "TLS error"
    PROXY = "the proxy does not work"
    OVERSIZED = TOO_LARGE


CAUSES: dict[type[BaseException], Cause] = {
    exceptions.DownloadTimeoutError: Cause.TIMED_OUT,
    exceptions.CannotResolveHostError: Cause.HOST_NOT_FOUND,
    exceptions.DownloadConnectionRefusedError: Cause.REFUSED,
    exceptions.ResponseDataLossError: Cause.CUT_OFF,
}


class RequestFailed(IgnoreRequest):
    """The request has failed for good. Each subclass stands for another outcome."""

    outcome: Outcome | Again = Outcome.FAILED

    def __init__(
        self,
        reason: str = "",
        status: int | None = None,
        cause: Cause | None = None,
        *,
        row: Row | None = None,
        wait: float = 0.0,
        counts_as_page: bool = True,
    ) -> None:
        self.reason = reason or (cause.value if cause else "")
        self.status = status
        self.cause = cause
        self.row = row
        self.wait = wait
        self.counts_as_page = counts_as_page
        super().__init__(self.reason)

    def as_outcome(self) -> LeaseOutcome:
        return LeaseOutcome(
            self.outcome,
            self.reason,
            self.status,
            row=self.row,
            wait=self.wait,
            counts_as_page=self.counts_as_page,
        )


class Gone(RequestFailed):
    """The server answered 404, 410 or 451."""

    outcome = Outcome.GONE


class Moved(RequestFailed):
    """It redirects, and the first request that its callback yielded is the target."""

    outcome = Outcome.MOVED


class Disallowed(RequestFailed):
    """robots.txt forbids it."""

    outcome = Outcome.DISALLOWED


class Skipped(RequestFailed):
    """It turned out to be out of scope."""

    outcome = Outcome.SKIPPED


class TemporaryFailure(RequestFailed):
    """It may work next time."""

    outcome = Again.RETRY


class RateLimited(RequestFailed):
    """A rate limit has refused it too often, or for too long."""


class PutBack(RequestFailed):
    """The request returns to the queue, and no errback hears of it."""


class Paused(PutBack):
    """The host asked us to slow down, which is not the request's fault."""

    outcome = Again.RATE_LIMITED


class Changed(PutBack):
    """It is to be queued again as `row`, such as under another spelling of its URL."""

    outcome = Again.CHANGED


class Postponed(PutBack):
    """It can't be sent just now."""

    outcome = Again.POSTPONED


def request_of(failure: Failure) -> Request:
    """Return the request of the failure that Scrapy gives an errback."""
    return failure.request  # type: ignore[attr-defined, no-any-return]


def is_temporary(status: int) -> bool:
    return status >= 500 or status in (PROXY_LOGIN_STATUS, 408)


def failure_of_status(status: int) -> RequestFailed | None:
    """Return the failure that a status stands for, or None for a page or a redirect."""
    if 200 <= status < 400:
        return None
    if is_temporary(status):
        return TemporaryFailure(f"HTTP {status}", status)
    kind = Gone if status in GONE_STATUSES else RequestFailed
    return kind(f"HTTP {status}", status)


def classify(error: BaseException, request: Request | None = None) -> RequestFailed:
    """Turn any error of a download into one of ours, naming the request's proxy if it has one."""
    failure = _classify(error)
    proxy = request and request.meta.get("proxy")
    if not proxy or not isinstance(failure, TemporaryFailure):
        return failure
    name = f"the proxy {host_of(proxy if '://' in proxy else f'http://{proxy}')}"
    # The proxy is all that we look up and connect to.
    is_unreachable = failure.cause in (Cause.REFUSED, Cause.HOST_NOT_FOUND)
    if is_unreachable or isinstance(error, ConnectError) or failure.status == PROXY_LOGIN_STATUS:
        return TemporaryFailure(f"{name} does not work ({failure.reason})", cause=Cause.PROXY)
    return TemporaryFailure(f"{failure.reason}, through {name}", failure.status, failure.cause)


def _classify(error: BaseException) -> RequestFailed:
    if isinstance(error, RequestFailed):
        return error
    if isinstance(error, exceptions.DownloadCancelledError | LimitExceeded):
        return RequestFailed(cause=Cause.OVERSIZED)
    if isinstance(error, IgnoreRequest) and _was_inflating(error):
        return RequestFailed(cause=Cause.OVERSIZED)
    if isinstance(error, IgnoreRequest | PrivateAddress):
        return Skipped(str(error) or "a middleware ignored it")
    if isinstance(error, BrokenBody):
        return TemporaryFailure(str(error), cause=Cause.CUT_OFF)
    if type(error) in CAUSES:
        return TemporaryFailure(cause=CAUSES[type(error)])
    if isinstance(error, TunnelError):
        # The proxy's status is data that Scrapy gives in no other form.
        status = re.search(r"'status': (\d+)", str(error))
        if not status:
            return TemporaryFailure(cause=Cause.BROKEN)
        return TemporaryFailure(f"HTTP {status[1]}", int(status[1]))
    for inner in _errors_within(error):
        if isinstance(inner, VerificationError | CertificateError):
            return TemporaryFailure(cause=Cause.UNTRUSTED)
        if isinstance(inner, SSL.Error):
            is_untrusted = VERIFY_FAILED in _openssl_reasons(inner)
            return TemporaryFailure(cause=Cause.UNTRUSTED if is_untrusted else Cause.TLS_ERROR)
    if isinstance(error, exceptions.DownloadFailedError):
        return TemporaryFailure(cause=Cause.BROKEN)
    return TemporaryFailure(f"{type(error).__name__}: {error}")


def _was_inflating(error: IgnoreRequest) -> bool:
    """Say whether Scrapy's compression middleware raised this, for a body that grew too large."""
    return hasattr(error.__cause__, "decompressed_size")


def _errors_within(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error, and those that Scrapy and Twisted have wrapped in it."""
    if error is not None:
        yield error
        for failure in getattr(error, "reasons", ()):
            yield from _errors_within(failure.value)
        yield from _errors_within(error.__cause__)


def _openssl_reasons(error: SSL.Error) -> list[str]:
    """Return the reason codes of an OpenSSL error, whose entries are (library, function, code)."""
    entries = error.args[0] if error.args else None
    return [entry[-1] for entry in entries] if isinstance(entries, list) else []


def redirect_target(response: Response) -> str | None:
    """Return the http(s) URL that a response's `Location` names, if any."""
    location = response.headers.get("Location")
    target = location and normalize_url(quote(location, safe=string.printable), response.url)
    return target.partition("#")[0] if target else None


def retry_after(response: Response) -> float | None:
    """Return the seconds that a response's `Retry-After` asks for, if any."""
    header = response.headers.get("Retry-After")
    if not header:
        return None
    value = header.decode("latin-1")
    with suppress(ValueError):
        if 0 <= float(value) < math.inf:
            return float(value)
    moment = _http_date(value)
    return moment and max(moment - server_time(response), 0)


def server_time(response: Response) -> float:
    """Return the server's clock, from which its dates are measured, or else our own."""
    return _http_date((response.headers.get("Date") or b"").decode("latin-1")) or time.time()


def _http_date(value: str) -> float | None:
    with suppress(ValueError, OverflowError):
        if parts := parsedate_tz(value):
            return mktime_tz(parts)
    return None
