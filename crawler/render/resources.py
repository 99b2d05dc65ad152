"""Downloads scripts and data for the browser, as requests of the crawl's own."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Hashable
from typing import TypeVar

import orjson
from cachetools import LRUCache
from playwright.async_api import Cookie
from playwright.async_api import Request as BrowserRequest
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from crawler.engine.failures import RequestFailed, is_temporary, redirect_target
from crawler.extract.limits import MAX_REDIRECTS
from crawler.urls import origin_of

# What a page's requests inherit from it, noted before the proxy middleware changes it.
OWN_META = "meta_for_browser"
CACHE_BYTES = 64 * 1024 * 1024
ENTRY_BYTES = 2048
# Some requests for data are meant to stay open.
DATA_TIMEOUT_SECONDS = 15
# Scrapy sets these itself.
UNSENT_HEADERS = ("accept-encoding", "content-length", "host", "user-agent", "sec-ch-")
UNDELIVERED_HEADERS = (
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "content-disposition",
    "link",
)
META_FLAGS = ("untrusted", "is_interruptible", "dont_redirect", "dont_retry", "allow_offsite")
CORS = "access-control-allow-origin"
RELATIVE_IMPORT = re.compile(rb"""\b(from|import)\s*["']\.{0,2}/""")
FORWARDING_MODULE = b"export * from %(url)s; import * as m from %(url)s; export default m.default;"

T = TypeVar("T")


class Resources:
    """Downloads through Scrapy, so that robots.txt, the pace and the address guard all apply.

    What a site's pages share is downloaded once in a run.
    """

    def __init__(self, crawler: Crawler, is_blocked: Callable[[str], bool]) -> None:
        self._crawler = crawler
        self.is_blocked = is_blocked
        self._timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._downloads: dict[Hashable, asyncio.Future[Response]] = {}
        self._cache: LRUCache[Hashable, Response] = LRUCache(CACHE_BYTES, getsizeof=_cached_size)

    async def get(self, asked: BrowserRequest, page: Request, cookies: list[Cookie]) -> Response:
        request = _to_request(asked, page.meta[OWN_META], cookies, self._timeout)
        is_shared = request.method == "GET" and not asked.is_navigation_request()
        response = await (self._shared(request) if is_shared else self._download(request))
        has_moved = response.url != request.url.partition("#")[0]
        return _after_redirect(response, asked, page.url) if has_moved else response

    async def _shared(self, request: Request) -> Response:
        varying = {(k, *v) for k, v in request.headers.items() if k != b"Referer"}
        key = (request.url, request.meta.get("cookiejar"), frozenset(varying))
        if key in self._cache:
            self._crawler.stats.inc_value("render/requests_cached")
            return self._cache[key]
        if key not in self._downloads:
            self._downloads[key] = detached(self._download_and_keep(key, request))
        return await asyncio.shield(self._downloads[key])

    async def _download(self, request: Request) -> Response:
        """Download and follow redirects, since the browser would follow one without asking us."""
        for _ in range(MAX_REDIRECTS + 1):
            self._crawler.stats.inc_value("render/requests")
            # A copy, since middlewares add to it. If cancelled, it would keep its host's place.
            download = detached(self._crawler.engine.download_async(request.copy()))
            response = await asyncio.shield(download)
            if not 300 <= response.status < 400:
                return response
            url = redirect_target(response)
            if not url or self.is_blocked(url):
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
        is_worth_retrying = is_temporary(response.status) or response.status == 429
        may_store = b"no-store" not in (response.headers.get("Cache-Control") or b"")
        if may_store and not is_worth_retrying and _cached_size(response) <= CACHE_BYTES:
            self._cache[key] = response
        return response


def _cached_size(response: Response) -> int:
    return len(response.body) + ENTRY_BYTES


def _to_request(
    asked: BrowserRequest, own_meta: dict[str, object], cookies: list[Cookie], timeout: float
) -> Request:
    meta: dict[str, object] = dict.fromkeys(META_FLAGS, True) | own_meta
    if asked.resource_type != "script":
        meta["download_timeout"] = min(timeout, DATA_TIMEOUT_SECONDS)
    return Request(
        asked.url,
        NO_CALLBACK,
        method=asked.method,
        headers={k: v for k, v in asked.headers.items() if not k.startswith(UNSENT_HEADERS)},
        body=asked.post_data_buffer,
        cookies=[{"name": c["name"], "value": c["value"], "path": c["path"]} for c in cookies],
        meta=meta,
    )


def _after_redirect(response: Response, asked: BrowserRequest, page_url: str) -> Response:
    """Correct a response that the browser will take for that of the URL it first asked for."""
    if asked.resource_type == "script":
        if "origin" in asked.headers and RELATIVE_IMPORT.search(response.body):
            return response.replace(body=FORWARDING_MODULE % {b"url": orjson.dumps(response.url)})
    elif origin_of(response.url) != origin_of(asked.url) and not asked.is_navigation_request():
        allowed = (response.headers.get(CORS) or b"").decode("latin-1")
        if allowed not in ("*", origin_of(page_url)):
            raise RequestFailed("redirects to a site that does not share it")
    return response


def headers_for_browser(response: Response, asked_url: str) -> dict[str, str]:
    headers = {}
    for raw_name, values in response.headers.items():
        name = raw_name.decode("latin-1").lower()
        separator = b"\n" if name == "set-cookie" else b", "
        if name not in UNDELIVERED_HEADERS:
            headers[name] = separator.join(values).decode("latin-1")
    # Playwright would otherwise let any page read any other site's answers.
    headers.setdefault(CORS, "about:invalid")
    if origin_of(response.url) != origin_of(asked_url):
        headers.pop("set-cookie", None)
    return headers


def detached(work: Awaitable[T]) -> asyncio.Future[T]:
    """Start a task that may outlast its caller, and whose failure is then not logged."""
    task = asyncio.ensure_future(work)
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
    return task
