"""Two rules around Scrapy's cookie middleware, for sites that depend on cookies."""

import re
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawler.engine.failures import Changed
from crawler.engine.lease import leases_of
from crawler.middlewares.status import is_redirect
from crawler.spiders.codec import page_leases
from crawler.urls import SESSION_NAMES

# In the `data` of a row that has been queued again for its cookie.
ASKED_AGAIN = "asked_again"
# Shorter values, such as "en" and "1", are in links for other reasons.
SHORTEST_ID = 8
# A page that only sets a cookie and reloads is small.
LARGEST_RELOADING_BYTES = 8192
_SESSION_LINK = re.compile(rf"[?&;](?:{SESSION_NAMES})=".encode(), re.I)
_RELOAD = re.compile(
    rb"""http-equiv\s*=\s*["']?refresh|location\.reload\(|location(\.href)?\s*=\s*["']""", re.I
)


class _WithCookies:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        return cls()


class CookieHeaderMiddleware(_WithCookies):
    """Keeps a Cookie header that a setting or a middleware gave, which Scrapy would drop."""

    def process_request(self, request: Request) -> None:
        if "Cookie" not in request.headers:
            return
        # A copy of a request that was sent has the jar's header, which may be stale.
        is_a_copy = "retry_times" in request.meta or "redirect_times" in request.meta
        if not is_a_copy and not any(lease.row.request for lease in leases_of(request)):
            request.meta.setdefault("dont_merge_cookies", True)


class FirstCookieMiddleware(_WithCookies):
    """Fetches a page once more if it sets a new cookie, and reloads or has session links."""

    def process_response(self, request: Request, response: Response) -> Response:
        leases = page_leases(request)
        if not leases or request.meta.get("api") or "Set-Cookie" not in response.headers:
            return response
        row = leases[0].row
        data = row.data or {}
        if ASKED_AGAIN in data or is_redirect(response) or not _needs_its_cookie(request, response):
            return response
        row = row._replace(data=data | {ASKED_AGAIN: True})
        raise Changed("to be asked again with its cookie", row=row)


def _needs_its_cookie(request: Request, response: Response) -> bool:
    values = _new_cookie_values(request, response)
    if not values:
        return False
    body = response.body
    is_small = len(body) <= LARGEST_RELOADING_BYTES
    if is_small and ("Refresh" in response.headers or _RELOAD.search(body)):
        return True
    ids = [value for value in values if len(value) >= SHORTEST_ID]
    return bool(_SESSION_LINK.search(body)) or any(b"=" + each in body for each in ids)


def _new_cookie_values(request: Request, response: Response) -> list[bytes]:
    sent = (request.headers.get("Cookie") or b"").split(b";")
    sent_names = {pair.partition(b"=")[0].strip() for pair in sent}
    values = []
    for header in response.headers.getlist("Set-Cookie"):
        name, _, value = header.partition(b";")[0].partition(b"=")
        if name.strip() not in sent_names:
            values.append(value.strip(b'" '))
    return values
