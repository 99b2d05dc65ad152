"""Answers everything that one page asks for in the browser, and notes what it had to go without."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page, Route, WebSocketRoute
from playwright.async_api import Request as BrowserRequest
from scrapy import Request
from scrapy.http import Response

from crawler.engine.failures import (
    GONE_STATUSES,
    Cause,
    PutBack,
    RequestFailed,
    TemporaryFailure,
    classify,
    failure_of_status,
)
from crawler.middlewares.render.conversion import headers_for_browser
from crawler.middlewares.render.resources import Resources
from crawler.middlewares.render.tasks import detached
from crawler.middlewares.render.tunnel import Tunnel
from crawler.spiders.scope import within
from crawler.text import clean
from crawler.urls import hostname_of

DATA = ("xhr", "fetch")
METHODS = ("GET", "HEAD", "POST")
PREFETCH_HEADERS = {"next-router-prefetch", "purpose", "sec-purpose"}
# A page that polls would never finish.
MAX_REQUESTS = 500
MAX_REQUESTS_A_PATH = 20


class Traffic:
    """Only scripts and data are fetched: nothing else puts text on a page."""

    def __init__(
        self, request: Request, document: Response, resources: Resources, tunnel: Tunnel
    ) -> None:
        self.url, self.document = request.url, document
        self._request, self._resources, self._tunnel = request, resources, tunnel
        self.page: Page | None = None
        self._asked: Counter[str] = Counter()
        self._answering: set[asyncio.Task[Any] | None] = set()
        self._loads, self._loads_seen, self._is_closed = 0, 1, False
        # Downloads under way, which end without the browser's help.
        self.pending, self.answered_at = 0, time.monotonic()
        # Where its scripts have sent the browser.
        self.leads_to: str | None = None
        # The first data that was not found, and the first request of any kind that failed.
        self.missing: str | None = None
        self.refused: RequestFailed | None = None
        # The site's own failure, which may pass. The page would be incomplete.
        self.lost: RequestFailed | None = None
        self.put_back: PutBack | None = None
        self.script_error: str | None = None

    async def take_over(self, page: Page, request: Request) -> None:
        self.page, self._frame = page, page.main_frame
        page.on("popup", lambda popup: detached(popup.close()))
        page.on("pageerror", self._note_error)
        # If the browser has died, opening the page fails next and says so.
        with suppress(Exception):
            await page.route("**", self._route)
            await page.route_web_socket(lambda url: True, self._connect)

    def has_reloaded(self) -> bool:
        """Since this was last asked."""
        seen, self._loads_seen = self._loads_seen, self._loads
        return self._loads > seen

    def close(self) -> None:
        self._is_closed = True
        for task in filter(None, self._answering):
            task.cancel()

    def _connect(self, socket: WebSocketRoute) -> None:
        # It would go round the user's proxy.
        if not self._request.meta.get("proxy") and not self._resources.is_blocked(socket.url):
            self._tunnel.expect(socket.url)
        socket.connect_to_server()

    async def _route(self, route: Route) -> None:
        self._answering.add(task := asyncio.current_task())
        try:
            if (response := await self._answer(route.request)) is None:
                await route.abort("aborted")
            else:
                headers = headers_for_browser(response, route.request.url)
                await route.fulfill(status=response.status, headers=headers, body=response.body)
                self.answered_at = time.monotonic()
        except Exception:
            # The tab has gone. Playwright would log any other error, and wait for ever on none.
            raise asyncio.CancelledError from None
        finally:
            self._answering.discard(task)

    async def _answer(self, asked: BrowserRequest) -> Response | None:
        if self._is_closed or PREFETCH_HEADERS & asked.headers.keys():
            return None
        if asked.is_navigation_request():
            return await self._navigate(asked) if asked.frame is self._frame else None
        if asked.resource_type == "stylesheet":
            # Some applications wait for their styles, and give up without them.
            return Response(asked.url, headers={"Content-Type": "text/css"})
        return await self._fetch(asked) if asked.resource_type in ("script", *DATA) else None

    async def _navigate(self, asked: BrowserRequest) -> Response | None:
        if self._loads and asked.url.partition("#")[0] != self.url.partition("#")[0]:
            self.leads_to = asked.url if asked.method == "GET" else None
            return None
        self._loads += 1
        if self._loads == 1:
            return self.document
        response = await self._fetch(asked)
        if response and response.url != asked.url.partition("#")[0]:
            self.leads_to = response.url
            return None
        return response

    async def _fetch(self, asked: BrowserRequest) -> Response | None:
        url, path = asked.url, asked.url.partition("?")[0]
        if asked.method not in METHODS or self._resources.is_blocked(url):
            return None
        if self._asked[path] >= MAX_REQUESTS_A_PATH or self._asked.total() >= MAX_REQUESTS:
            self._note(url, RequestFailed("too many requests from one page"))
            return None
        self._asked[path] += 1
        # A page that reloads itself has usually set a cookie first.
        cookies = (
            await asked.frame.page.context.cookies(url) if asked.is_navigation_request() else []
        )
        self.pending += 1
        try:
            response = await self._resources.get(asked, self._request, cookies)
        except Exception as error:
            self._note(url, classify(error))
            return None
        finally:
            self.pending -= 1
            self.answered_at = time.monotonic()
        if response.status in GONE_STATUSES and asked.resource_type in DATA:
            self.missing = self.missing or url
        elif response.status == 429:
            self._note(url, TemporaryFailure("HTTP 429"))
        elif failure := failure_of_status(response.status):
            self._note(url, failure)
        return response

    def _note_error(self, error: PlaywrightError) -> None:
        self.script_error = self.script_error or clean(error.message)[:200]

    def _note(self, url: str, failure: RequestFailed) -> None:
        if isinstance(failure, PutBack):
            self.put_back = failure
            return
        may_pass = isinstance(failure, TemporaryFailure)
        kind = TemporaryFailure if may_pass else RequestFailed
        noted = kind(f"not rendered: {failure.reason}, for {url}")
        self.refused = self.refused or noted
        is_own = within(hostname_of(url), [hostname_of(self.url).removeprefix("www.")])
        # A time-out may be a request that waits for news.
        if may_pass and is_own and failure.cause is not Cause.TIMED_OUT:
            self.lost = self.lost or noted
