"""Downloads scripts and data for the browser, as requests of the crawl's own."""

import asyncio
from collections import OrderedDict
from collections.abc import Hashable

from playwright.async_api import Cookie
from playwright.async_api import Request as BrowserRequest
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.config import options
from crawler.engine.failures import RequestFailed, is_temporary, redirect_target
from crawler.extract.limits import MAX_REDIRECTS
from crawler.middlewares.render.conversion import after_redirect, to_request
from crawler.middlewares.render.tasks import detached
from crawler.spiders.scope import within
from crawler.urls import hostname_of, origin_of

# What a page's requests inherit from it, noted before the proxy middleware changes it.
OWN_META = "meta_for_browser"
CACHE_BYTES = 64 * 1024 * 1024
ENTRY_BYTES = 2048


class Resources:
    """So robots.txt, the pace, the address guard, cookies and proxies all apply to them.

    What a site's pages share is downloaded once in a run.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._blocked = options.hosts(crawler.settings, "BLOCKED_DOMAINS")
        self._timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._downloads: dict[Hashable, asyncio.Future[Response]] = {}
        self._cache: OrderedDict[Hashable, Response] = OrderedDict()
        self._cached_bytes = 0

    def is_blocked(self, url: str) -> bool:
        scope = self._crawler.spider.scope  # type: ignore[union-attr]
        return within(hostname_of(url), self._blocked) and not scope.is_named(url)

    async def get(self, asked: BrowserRequest, page: Request, cookies: list[Cookie]) -> Response:
        request = to_request(asked, page.meta[OWN_META], cookies, self._timeout)
        is_shared = request.method == "GET" and not asked.is_navigation_request()
        response = await (self._shared(request) if is_shared else self._download(request))
        has_moved = response.url != request.url.partition("#")[0]
        return after_redirect(response, asked, page.url) if has_moved else response

    async def _shared(self, request: Request) -> Response:
        varying = {(k, *v) for k, v in request.headers.items() if k != b"Referer"}
        key = (request.url, request.meta.get("cookiejar"), frozenset(varying))
        if key in self._cache:
            self._cache.move_to_end(key)
            self._crawler.stats.inc_value("render/requests_cached")
            return self._cache[key]
        if key not in self._downloads:
            self._downloads[key] = detached(self._download_and_keep(key, request))
        return await asyncio.shield(self._downloads[key])

    async def _download(self, request: Request) -> Response:
        """Follows redirects, which the browser would not bring back to us."""
        for _ in range(MAX_REDIRECTS + 1):
            self._crawler.stats.inc_value("render/requests")
            # A copy, since middlewares add to it. If cancelled, it would keep its host's place.
            download = detached(self._crawler.engine.download_async(request.copy()))
            response = await asyncio.shield(download)
            if not 300 <= response.status < 400:
                return response
            if not (url := redirect_target(response)) or self.is_blocked(url):
                break
            request = request.replace(url=url, cookies=None)
            if response.status < 307:
                request = request.replace(method="GET", body=b"")
            if origin_of(url) != origin_of(response.url):
                request.headers.pop("Authorization", None)
        raise RequestFailed("a redirect that can't be followed")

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
