"""One page in the browser: when it has finished, and whether what it shows is the page."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import Page
from scrapy import Request
from scrapy.http import HtmlResponse, Response
from scrapy_playwright.page import PageMethod

from crawler.engine.failures import Gone, RequestFailed, TemporaryFailure
from crawler.errors import ProcessingFailed
from crawler.middlewares.render.snapshot import SNAPSHOT
from crawler.middlewares.render.tasks import detached
from crawler.middlewares.render.traffic import Traffic
from crawler.parsing.parse import Look
from crawler.text import clean

TICK_SECONDS = 0.1
# A page is finished when it has asked for nothing, and its text has not changed, for this long.
QUIET_SECONDS = 0.5
# One that is still empty, or whose text never rests, gets this long after its last request.
PATIENCE_SECONDS = 5
CLOSING_SECONDS = 10
UTF8_HTML = "text/html; charset=utf-8"


class Tab:
    """Shares its browser context with the others, since one of its own costs more than a page."""

    def __init__(
        self,
        traffic: Traffic,
        look: Callable[[bytes, str], Awaitable[Look]],
        *,
        needs_scripts: bool,
    ) -> None:
        self._traffic, self._look, self._needs_scripts = traffic, look, needs_scripts

    def request(self, user_agent: str) -> Request:
        """What scrapy-playwright is to do."""
        context = {"user_agent": user_agent, "service_workers": "block", "accept_downloads": False}
        meta = {
            "playwright": True,
            "playwright_context_kwargs": context,
            "playwright_include_page": True,
            "playwright_page_init_callback": self._traffic.take_over,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            "playwright_page_methods": [PageMethod(self._settle)],
        }
        return Request(self._traffic.url, meta=meta)

    async def watch(self, rendering: Awaitable[Response], timeout: float) -> Response:
        """Time spent on the page's requests is not counted: they wait for their host's turn."""
        task, traffic, spent = detached(rendering), self._traffic, 0.0
        try:
            while not task.done() and not traffic.leads_to:
                if spent > timeout:
                    raise RequestFailed("not rendered: its scripts ran past DOWNLOAD_TIMEOUT")
                await asyncio.wait([task], timeout=TICK_SECONDS)
                spent += 0 if traffic.pending else TICK_SECONDS
        finally:
            traffic.close()
            task.cancel()
        if traffic.leads_to:
            return Response(traffic.url, status=302, headers={"Location": traffic.leads_to})
        if isinstance(error := task.exception(), ProcessingFailed):
            raise error
        if error:
            raise TemporaryFailure(f"not rendered: {clean(str(error).partition(chr(10))[0])}")
        return self._checked(*self._settled)

    async def close(self) -> None:
        if not (page := self._traffic.page):
            return
        # A dead driver's errors are plain exceptions.
        with suppress(Exception):
            async with asyncio.timeout(CLOSING_SECONDS):
                # A blank tab stays, or each page would have to open a window.
                if len(page.context.pages) == 1:
                    await page.context.new_page()
                await page.close()

    def _checked(self, html: bytes, shown: Look) -> Response:
        traffic = self._traffic
        if traffic.put_back:
            raise traffic.put_back
        if self._needs_scripts and traffic.lost:
            raise traffic.lost
        if traffic.missing and (shown.says_not_found or shown.is_shell):
            raise Gone(f"HTTP 404 for {traffic.missing}", 404)
        if shown.is_shell and traffic.refused:
            raise traffic.refused
        if shown.is_shell and traffic.script_error:
            raise RequestFailed(f"not rendered: its script threw {traffic.script_error}")
        headers = traffic.document.headers.copy()
        headers["Content-Type"] = UTF8_HTML
        return HtmlResponse(traffic.url, headers=headers, body=html, flags=["playwright"])

    async def _settle(self, page: Page) -> None:
        traffic, shown = self._traffic, None
        while True:
            await asyncio.sleep(QUIET_SECONDS if shown else TICK_SECONDS)
            if traffic.pending:
                continue
            began = time.monotonic()
            try:
                await page.wait_for_load_state()
                html = await page.evaluate(SNAPSHOT, traffic.url)
            except Exception:
                # A reload takes the old document away in the middle of a question.
                if page.is_closed() or not traffic.has_reloaded():
                    raise
                continue
            html = html.encode(errors="replace")
            shown, before = await self._look(html, UTF8_HTML), shown
            idle = 0 if traffic.pending else began - traffic.answered_at
            has_rested = shown == before and not shown.is_shell
            if idle >= (QUIET_SECONDS if has_rested else PATIENCE_SECONDS):
                self._settled = html, shown
                return
