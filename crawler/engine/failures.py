"""The ways in which a request ends without a page. Middlewares raise them; the errback records."""

import re

from scrapy import exceptions
from scrapy.exceptions import IgnoreRequest

from crawler.engine.lease import LIMITED, POSTPONED, TRANSIENT
from crawler.errors import TOO_LARGE, BrokenBody, LimitExceeded, PrivateAddress


class Setback(IgnoreRequest):
    outcome = "failed"

    def __init__(self, reason: str = "", status: int | None = None) -> None:
        super().__init__(reason)
        self.reason, self.status = reason, status


class Gone(Setback):
    """404, 410 or 451."""

    outcome = "gone"


class Disallowed(Setback):
    """robots.txt forbids it."""

    outcome = "disallowed"


class Skipped(Setback):
    """It turned out to be out of scope."""

    outcome = "skipped"


class Transient(Setback):
    """It may work next time."""

    outcome = TRANSIENT


class Limited(Setback):
    """The host asked us to slow down, which is not the URL's fault."""

    outcome = LIMITED


class Postponed(Setback):
    """It can't be asked for just now."""

    outcome = POSTPONED


CAUSES: dict[type[BaseException], str] = {
    exceptions.DownloadTimeoutError: "timed out",
    exceptions.CannotResolveHostError: "host name not found",
    exceptions.DownloadConnectionRefusedError: "connection refused",
    exceptions.ResponseDataLossError: "body cut off",
}


def is_transient(status: int) -> bool:
    return status >= 500 or status == 408


def as_setback(error: BaseException) -> Setback:
    if isinstance(error, Setback):
        return error
    too_large = exceptions.DownloadCancelledError | LimitExceeded
    if isinstance(error, too_large) or "DOWNLOAD_MAXSIZE" in str(error):
        return Setback(TOO_LARGE)
    if isinstance(error, IgnoreRequest | PrivateAddress):
        return Skipped(str(error) or "a middleware ignored it")
    if isinstance(error, BrokenBody):
        return Transient(str(error))
    if type(error) in CAUSES:
        return Transient(CAUSES[type(error)])
    if re.search("certificate verify failed|VerificationError|CertificateError", str(error)):
        return Transient("TLS certificate not trusted")
    if isinstance(error, exceptions.DownloadFailedError):
        return Transient("TLS error" if "SSL" in str(error) else "connection broken")
    return Transient(f"{type(error).__name__}: {error}")
