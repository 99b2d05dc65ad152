"""What a response's headers say."""

import math
import string
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import quote

from scrapy.http import Response

from crawler.urls import normalize_url


def redirect_target(response: Response) -> str | None:
    """None unless `Location` is an http(s) URL."""
    location = response.headers.get("Location")
    target = location and normalize_url(quote(location, safe=string.printable), response.url)
    return target.partition("#")[0] if target else None


def retry_after(response: Response) -> float | None:
    if not (header := response.headers.get("Retry-After")):
        return None
    value = header.decode("latin-1")
    with suppress(ValueError):
        if 0 <= float(value) < math.inf:
            return float(value)
    moment = _http_date(value)
    return moment and max(moment - server_time(response), 0)


def server_time(response: Response) -> float:
    """What a server's own dates are measured from, however wrong either clock is."""
    return _http_date((response.headers.get("Date") or b"").decode("latin-1")) or time.time()


def _http_date(value: str) -> float | None:
    with suppress(ValueError, OverflowError):
        if parts := parsedate_tz(value):
            return mktime_tz(parts)
    return None
