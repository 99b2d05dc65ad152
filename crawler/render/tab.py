"""One page in the browser: what it asks for, when it has finished, and what it then shows."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page, Route, WebSocketRoute
from playwright.async_api import Request as BrowserRequest
from scrapy import Request
from scrapy.http import HtmlResponse, Response
from scrapy_playwright.page import PageMethod

from crawler.engine.failures import (
    GONE_STATUSES,
    Cause,
    Gone,
    PutBack,
    RequestFailed,
    TemporaryFailure,
    classify,
    failure_of_status,
)
from crawler.errors import ProcessingFailed
from crawler.parsing.parse import Look
from crawler.render.resources import Resources, detached, headers_for_browser
from crawler.render.tunnel import Tunnel
from crawler.text import clean
from crawler.urls import hostname_of, within

TICK_SECONDS = 0.1
# A page is finished when it has asked for nothing, and its text has not changed, for this long.
QUIET_SECONDS = 0.5
# One that is still empty, or whose text keeps changing, gets this long after its last request.
LONGEST_QUIET_SECONDS = 5
CLOSING_SECONDS = 10
UTF8_HTML = "text/html; charset=utf-8"
DATA_TYPES = ("xhr", "fetch")
METHODS = ("GET", "HEAD", "POST")
PREFETCH_HEADERS = {"next-router-prefetch", "purpose", "sec-purpose"}
# A page that polls would never finish.
MAX_REQUESTS = 500
MAX_REQUESTS_A_PATH = 20


class Tab:
    """Renders one page. Tabs share a browser context, since a context costs more than a page."""

    def __init__(
        self,
        traffic: "Traffic",
        look: Callable[[bytes, str], Awaitable[Look]],
        *,
        needs_scripts: bool,
    ) -> None:
        self._traffic = traffic
        self._look = look
        self._needs_scripts = needs_scripts

    def request(self, user_agent: str) -> Request:
        """Return the request that has scrapy-playwright open the page."""
        context = {"user_agent": user_agent, "service_workers": "block", "accept_downloads": False}
        meta = {
            "playwright": True,
            "playwright_context_kwargs": context,
            "playwright_include_page": True,
            "playwright_page_init_callback": self._traffic.attach,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            "playwright_page_methods": [PageMethod(self._wait_until_finished)],
        }
        return Request(self._traffic.url, meta=meta)

    async def watch(self, rendering: Awaitable[Response], timeout: float) -> Response:
        """Wait for the rendering, and return the page or a redirect.

        Time spent on the page's requests is not counted, since they wait for their host's turn.
        """
        task = detached(rendering)
        traffic = self._traffic
        spent = 0.0
        try:
            while not task.done() and not traffic.redirect_url:
                if spent > timeout:
                    raise RequestFailed("not rendered: its scripts ran past DOWNLOAD_TIMEOUT")
                await asyncio.wait([task], timeout=TICK_SECONDS)
                if not traffic.pending:
                    spent += TICK_SECONDS
        finally:
            traffic.close()
            task.cancel()
        if traffic.redirect_url:
            return Response(traffic.url, status=302, headers={"Location": traffic.redirect_url})
        error = task.exception()
        if isinstance(error, ProcessingFailed):
            raise error
        if error:
            first_line = str(error).partition("\n")[0]
            raise TemporaryFailure(f"not rendered: {clean(first_line)}")
        return self._as_response(*self._finished_as)

    async def close(self) -> None:
        page = self._traffic.page
        if not page:
            return
        # A dead driver's errors are plain exceptions.
        with suppress(Exception):
            async with asyncio.timeout(CLOSING_SECONDS):
                # A blank tab stays, or each page would have to open a window.
                if len(page.context.pages) == 1:
                    await page.context.new_page()
                await page.close()

    def _as_response(self, html: bytes, shown: Look) -> Response:
        """Return what the page shows, or raise the failure that left it empty or incomplete."""
        traffic = self._traffic
        if traffic.put_back:
            raise traffic.put_back
        if self._needs_scripts and traffic.own_failure:
            raise traffic.own_failure
        if traffic.missing_url and (shown.says_not_found or shown.is_shell):
            raise Gone(f"HTTP 404 for {traffic.missing_url}", 404)
        if shown.is_shell and traffic.first_failure:
            raise traffic.first_failure
        if shown.is_shell and traffic.script_error:
            raise RequestFailed(f"not rendered: its script threw {traffic.script_error}")
        headers = traffic.document.headers.copy()
        headers["Content-Type"] = UTF8_HTML
        return HtmlResponse(traffic.url, headers=headers, body=html, flags=["playwright"])

    async def _wait_until_finished(self, page: Page) -> None:
        """Take snapshots until the page's requests have ended and its text stays the same."""
        traffic = self._traffic
        shown = None
        while True:
            await asyncio.sleep(QUIET_SECONDS if shown else TICK_SECONDS)
            if traffic.pending:
                continue
            began = time.monotonic()
            try:
                await page.wait_for_load_state()
                html = await page.evaluate(SNAPSHOT, traffic.url)
            except Exception:
                # A reload takes the old document away in the middle of a snapshot.
                if page.is_closed() or not traffic.has_reloaded():
                    raise
                continue
            html = html.encode(errors="replace")
            before = shown
            shown = await self._look(html, UTF8_HTML)
            idle = 0 if traffic.pending else began - traffic.answered_at
            is_stable = shown == before and not shown.is_shell
            if idle >= (QUIET_SECONDS if is_stable else LONGEST_QUIET_SECONDS):
                self._finished_as = html, shown
                return


class Traffic:
    """Answers all that one page asks for, and notes what failed. It loads only scripts and data."""

    def __init__(
        self, request: Request, document: Response, resources: Resources, tunnel: Tunnel
    ) -> None:
        self.url = request.url
        self.document = document
        self._request = request
        self._resources = resources
        self._tunnel = tunnel
        self.page: Page | None = None
        self._asked: Counter[str] = Counter()
        self._answering: set[asyncio.Task[Any] | None] = set()
        self._loads = 0
        self._loads_seen = 1
        self._is_closed = False
        # Downloads under way, which end without the browser's help.
        self.pending = 0
        self.answered_at = time.monotonic()
        # Where its scripts have sent the browser.
        self.redirect_url: str | None = None
        # The first data that was not found, and the first request of any kind that failed.
        self.missing_url: str | None = None
        self.first_failure: RequestFailed | None = None
        # A temporary failure of the page's own site, which leaves the page incomplete.
        self.own_failure: RequestFailed | None = None
        self.put_back: PutBack | None = None
        self.script_error: str | None = None

    async def attach(self, page: Page, request: Request) -> None:
        self.page = page
        self._frame = page.main_frame
        page.on("popup", lambda popup: detached(popup.close()))
        page.on("pageerror", self._note_script_error)
        # If the browser has died, opening the page fails next and says so.
        with suppress(Exception):
            await page.route("**", self._route)
            await page.route_web_socket(lambda url: True, self._connect)

    def has_reloaded(self) -> bool:
        """Return whether the page has reloaded itself since this was last asked."""
        has_reloaded = self._loads > self._loads_seen
        self._loads_seen = self._loads
        return has_reloaded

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
        task = asyncio.current_task()
        self._answering.add(task)
        try:
            response = await self._answer(route.request)
            if response is None:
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
        """Return the response to one of the browser's requests, or None to abort it."""
        if self._is_closed or PREFETCH_HEADERS & asked.headers.keys():
            return None
        if asked.is_navigation_request():
            return await self._navigate(asked) if asked.frame is self._frame else None
        if asked.resource_type == "stylesheet":
            # Some applications wait for their styles, and give up without them.
            return Response(asked.url, headers={"Content-Type": "text/css"})
        return await self._fetch(asked) if asked.resource_type in ("script", *DATA_TYPES) else None

    async def _navigate(self, asked: BrowserRequest) -> Response | None:
        if self._loads and asked.url.partition("#")[0] != self.url.partition("#")[0]:
            self.redirect_url = asked.url if asked.method == "GET" else None
            return None
        self._loads += 1
        if self._loads == 1:
            return self.document
        response = await self._fetch(asked)
        if response and response.url != asked.url.partition("#")[0]:
            self.redirect_url = response.url
            return None
        return response

    async def _fetch(self, asked: BrowserRequest) -> Response | None:
        url = asked.url
        path = url.partition("?")[0]
        if asked.method not in METHODS or self._resources.is_blocked(url):
            return None
        if self._asked[path] >= MAX_REQUESTS_A_PATH or self._asked.total() >= MAX_REQUESTS:
            self._note_failure(url, RequestFailed("too many requests from one page"))
            return None
        self._asked[path] += 1
        # A page that reloads itself has usually set a cookie first.
        cookies = []
        if asked.is_navigation_request():
            cookies = await asked.frame.page.context.cookies(url)
        self.pending += 1
        try:
            response = await self._resources.get(asked, self._request, cookies)
        except Exception as error:
            self._note_failure(url, classify(error))
            return None
        finally:
            self.pending -= 1
            self.answered_at = time.monotonic()
        if response.status in GONE_STATUSES and asked.resource_type in DATA_TYPES:
            self.missing_url = self.missing_url or url
        elif response.status == 429:
            self._note_failure(url, TemporaryFailure("HTTP 429"))
        elif failure := failure_of_status(response.status):
            self._note_failure(url, failure)
        return response

    def _note_script_error(self, error: PlaywrightError) -> None:
        self.script_error = self.script_error or clean(error.message)[:200]

    def _note_failure(self, url: str, failure: RequestFailed) -> None:
        if isinstance(failure, PutBack):
            self.put_back = failure
            return
        is_temporary = isinstance(failure, TemporaryFailure)
        kind = TemporaryFailure if is_temporary else RequestFailed
        noted = kind(f"not rendered: {failure.reason}, for {url}")
        self.first_failure = self.first_failure or noted
        site = hostname_of(self.url).removeprefix("www.")
        is_own = within(hostname_of(url), {site})
        # A time-out may be a request that waits for news.
        if is_temporary and is_own and failure.cause is not Cause.TIMED_OUT:
            self.own_failure = self.own_failure or noted


# Returns a page's HTML as it is shown, given the URL that it is recorded under.
SNAPSHOT = """url => {
    // No script runs in this document, and nothing is loaded.
    const inert = document.implementation.createHTMLDocument();
    // A web component's content is in its shadow root, which the page's own HTML leaves out.
    const copy = node => {
        if (node.localName === "slot" && node.getRootNode() !== document)
            return node.assignedNodes({flatten: true}).flatMap(copy);
        const twin = inert.importNode(node);
        for (const child of (node.shadowRoot ?? node).childNodes)
            for (const each of copy(child)) twin.append(each);
        return [twin];
    };
    const [root] = copy(document.documentElement);
    // These would be read as markup, or as the encoding, when the copy is parsed.
    root.querySelectorAll("noscript, meta[charset], meta[http-equiv=content-type i]")
        .forEach(each => each.remove());
    const head = root.querySelector("head");
    // A router may have changed the address that relative links start from.
    if (location.pathname !== new URL(url).pathname && !root.querySelector("base[href]"))
        head?.insertAdjacentElement("afterbegin", inert.createElement("base"))
            .setAttribute("href", location.href);
    head?.insertAdjacentElement("afterbegin", inert.createElement("meta"))
        .setAttribute("charset", "utf-8");
    inert.documentElement.replaceWith(root);
    return "<!doctype html>" + root.outerHTML;
}"""
