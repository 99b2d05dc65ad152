"""Downloads scripts and data for the browser, as requests of the crawl's own."""

import asyncio
import re
from collections import OrderedDict
from collections.abc import Hashable

import orjson
from playwright.async_api import Cookie
from playwright.async_api import Request as BrowserRequest
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from crawler.config import options
from crawler.engine.failures import RequestFailed, is_temporary
from crawler.middlewares.render.tasks import detached
from crawler.scope.base import within
from crawler.urls.origins import hostname_of, origin_of

CACHE_BYTES = 64 * 1024 * 1024
ENTRY_BYTES = 2048
# Some requests for data are meant to stay open.
DATA_TIMEOUT_SECONDS = 15
# Scrapy sets these itself.
UNSENT = ("accept-encoding", "content-length", "host", "user-agent", "sec-ch-")
UNDELIVERED = (
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "content-disposition",
    "link",
)
CORS = "access-control-allow-origin"
RELATIVE_IMPORT = re.compile(rb"""\b(from|import)\s*["']\.{0,2}/""")
FORWARDING_MODULE = b"export * from %(url)s; import * as m from %(url)s; export default m.default;"


class Resources:
    """So robots.txt, the pace, the address guard, cookies and proxies all apply to them.

    What a site's pages share is downloaded once in a run.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._blocked = options.hosts(crawler.settings, "BLOCKED_DOMAINS")
        self._timeout = min(crawler.settings.getfloat("DOWNLOAD_TIMEOUT"), DATA_TIMEOUT_SECONDS)
        self._downloads: dict[Hashable, asyncio.Future[Response]] = {}
        self._cache: OrderedDict[Hashable, Response] = OrderedDict()
        self._cached_bytes = 0

    def is_blocked(self, url: str) -> bool:
        scope = self._crawler.spider.scope  # type: ignore[union-attr]
        return within(hostname_of(url), self._blocked) and not scope.is_named(url)

    async def get(self, asked: BrowserRequest, page: Request, cookies: list[Cookie]) -> Response:
        request = self._request(asked, page)
        if asked.is_navigation_request():
            request.cookies = [
                {"name": each["name"], "value": each["value"], "path": each["path"]}
                for each in cookies
            ]
            return await self._download(request)
        response = await self._get(request, page.meta.get("cookiejar"))
        # The browser sees no redirect, and would take the answer for that of the first URL.
        is_module = asked.resource_type == "script" and "origin" in asked.headers
        if is_module and response.url != request.url and RELATIVE_IMPORT.search(response.body):
            return response.replace(body=FORWARDING_MODULE % {b"url": orjson.dumps(response.url)})
        has_left = origin_of(response.url) != origin_of(asked.url)
        allowed = (response.headers.get(CORS) or b"").decode("latin-1")
        if (
            has_left
            and asked.resource_type != "script"
            and allowed not in ("*", origin_of(page.url))
        ):
            raise RequestFailed("redirects to a site that does not share it")
        return response

    async def _get(self, request: Request, jar: Hashable) -> Response:
        if request.method != "GET":
            return await self._download(request)
        varying = {(k, *v) for k, v in request.headers.items() if k != b"Referer"}
        key = (request.url, jar, frozenset(varying))
        if key in self._cache:
            self._cache.move_to_end(key)
            self._crawler.stats.inc_value("render/requests_cached")
            return self._cache[key]
        if key not in self._downloads:
            self._downloads[key] = detached(self._download_and_keep(key, request))
        return await asyncio.shield(self._downloads[key])

    def _request(self, asked: BrowserRequest, page: Request) -> Request:
        meta = dict.fromkeys(("untrusted", "is_interruptible", "dont_retry", "allow_offsite"), True)
        if "cookiejar" in page.meta:
            meta["cookiejar"] = page.meta["cookiejar"]
        # The proxy middleware chooses anew, unless the spider chose for this page.
        if page.meta.get("proxy") and not page.meta.get("_scheme_proxy"):
            meta["proxy"] = page.meta["proxy"]
        timeout = {} if asked.resource_type == "script" else {"download_timeout": self._timeout}
        return Request(
            asked.url,
            NO_CALLBACK,
            method=asked.method,
            headers={k: v for k, v in asked.headers.items() if not k.startswith(UNSENT)},
            body=asked.post_data_buffer,
            meta=meta | timeout,
        )

    async def _download(self, request: Request) -> Response:
        self._crawler.stats.inc_value("render/requests")
        # A download that is cancelled would keep its place at the host.
        response = await asyncio.shield(detached(self._crawler.engine.download_async(request)))
        if 300 <= response.status < 400:
            raise RequestFailed(f"HTTP {response.status} that can't be followed")
        return response

    async def _download_and_keep(self, key: Hashable, request: Request) -> Response:
        try:
            response = await self._download(request)
        finally:
            del self._downloads[key]
        may_pass = is_temporary(response.status) or response.status == 429
        if not may_pass and b"no-store" not in (response.headers.get("Cache-Control") or b""):
            self._cache[key] = response
            self._cached_bytes += len(response.body) + ENTRY_BYTES
            while self._cached_bytes > CACHE_BYTES:
                self._cached_bytes -= len(self._cache.popitem(last=False)[1].body) + ENTRY_BYTES
        return response


def for_the_browser(response: Response, asked_url: str) -> dict[str, str]:
    headers = {
        name: (b"\n" if name == "set-cookie" else b", ").join(values).decode("latin-1")
        for raw_name, values in response.headers.items()
        if (name := raw_name.decode("latin-1").lower()) not in UNDELIVERED
    }
    # Playwright would otherwise let any page read any other site's answers.
    headers.setdefault(CORS, "about:invalid")
    if origin_of(response.url) != origin_of(asked_url):
        headers.pop("set-cookie", None)
    return headers
