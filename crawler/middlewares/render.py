"""Decides which pages go through the browser, once they have been downloaded as usual."""

from typing import Self

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.catalog.results import Kind
from crawler.config import options
from crawler.engine.addresses import AddressGuard
from crawler.engine.downloader import Interruption
from crawler.engine.failures import Postponed, RequestFailed
from crawler.engine.job import Job, extension
from crawler.errors import ProcessingFailed
from crawler.extensions.workers import Workers
from crawler.middlewares.status import SITEMAP_FLAG
from crawler.parsing.parse import RENDERED, VALIDATORS, Look, look_at
from crawler.render.browser import Browser, NoBrowser
from crawler.render.resources import OWN_META, Resources
from crawler.render.tab import Tab, Traffic
from crawler.render.tunnel import Tunnel
from crawler.spiders.codec import page_leases
from crawler.urls import drop_anchor, hostname_of, is_hash_route, normalize_url, within


class RenderMiddleware:
    """Replaces a page by what its scripts make of it.

    The browser is handed the response, so it never meets a page's status, redirect or 304.
    """

    def __init__(self, crawler: Crawler, *, always: bool) -> None:
        self._always = always
        self._stats = crawler.stats
        self._max_size = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        self._job = extension(crawler, Job)
        self._workers = extension(crawler, Workers)
        self._interruption = extension(crawler, Interruption)
        self._scope = crawler.spider.scope  # type: ignore[union-attr]
        self._blocked = options.hosts(crawler.settings, "BLOCKED_DOMAINS")
        self._resources = Resources(crawler, self._is_blocked)
        self._tunnel = Tunnel(extension(crawler, AddressGuard))
        self._browser = Browser(crawler, self._tunnel)
        crawler.signals.connect(self._browser.close, scrapy_signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, always=getattr(crawler.spider, "render", None) == "always")

    def process_request(self, request: Request) -> None:
        if not _is_for_a_page(request):
            return
        meta = request.meta
        meta[OWN_META] = {name: meta[name] for name in ("cookiejar", "proxy") if name in meta}

    async def process_response(self, request: Request, response: Response) -> Response:
        if not _is_for_a_page(request) or {"reused", SITEMAP_FLAG} & {*response.flags}:
            return response
        try:
            if response.status < 300:
                with self._interruption.allowed():
                    response = await self._render_if_needed(request, response)
        except NoBrowser as error:
            self._job.fail(error)
            raise Postponed from None
        except ProcessingFailed as error:
            raise RequestFailed(f"not rendered: {error}") from None
        if response.status >= 300:
            request.meta["hash_route"] = _route_after(response, request.url)
        return response

    async def _render_if_needed(self, request: Request, response: Response) -> Response:
        content_type = (response.headers.get("Content-Type") or b"").decode("latin-1")
        arrived = await self._look(response.body, content_type)
        needs_scripts = arrived.is_shell or is_hash_route(request.url)
        if not needs_scripts and not self._always:
            response.headers[RENDERED] = "no"
            return response

        def new_tab() -> Tab:
            traffic = Traffic(request, response, self._resources, self._tunnel)
            return Tab(traffic, self._look, needs_scripts=needs_scripts)

        rendered = await self._browser.render(new_tab)
        if 0 < self._max_size < len(rendered.body):
            raise RequestFailed("larger than DOWNLOAD_MAXSIZE once rendered")
        self._stats.inc_value("render/pages")
        rendered.headers[RENDERED] = "yes"
        # These describe what the server sent.
        for name in (*VALIDATORS, "content-encoding", "content-length"):
            rendered.headers.pop(name, None)
        return rendered

    def _is_blocked(self, url: str) -> bool:
        return within(hostname_of(url), self._blocked) and not self._scope.is_named(url)

    async def _look(self, html: bytes, content_type: str) -> Look:
        return await self._workers.run(look_at, html, content_type)


def _route_after(redirect: Response, url: str) -> str:
    """Return a redirect's hash route. As in a browser, it is kept unless the target has its own."""
    location = (redirect.headers.get("Location") or b"").decode(errors="replace")
    if "#" in location:
        url = normalize_url(location, url) or ""
    _, mark, route = drop_anchor(url).partition("#")
    return mark + route


def _is_for_a_page(request: Request) -> bool:
    return any(lease.row.kind == Kind.PAGE for lease in page_leases(request))
