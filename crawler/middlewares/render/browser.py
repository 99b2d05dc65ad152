"""Shares a browser among pages, and replaces it when it hangs or dies."""

import asyncio
from collections.abc import Callable

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.engine.failures import RequestFailed, TemporaryFailure
from crawler.middlewares.render.chromium import Chromium
from crawler.middlewares.render.tab import Tab
from crawler.middlewares.render.tunnel import Tunnel

MAX_TABS = 4


class Browser:
    """Starts at the first page that needs it."""

    def __init__(self, crawler: Crawler, tunnel: Tunnel) -> None:
        self._crawler, self._tunnel = crawler, tunnel
        self._tabs, self._starting = asyncio.Semaphore(MAX_TABS), asyncio.Lock()
        self._chromium: Chromium | None = None

    async def render(self, new_tab: Callable[[], Tab]) -> Response:
        async with self._tabs:
            # A second go, since it may have been another tab that brought the browser down.
            for _ in range(2):
                chromium = await self._current()
                try:
                    await chromium.start()
                    return await chromium.render(new_tab())
                except RequestFailed:
                    if await chromium.answers():
                        raise
                await self._discard(chromium)
        raise TemporaryFailure("not rendered: the browser hung or died")

    async def close(self) -> None:
        if self._chromium:
            await self._discard(self._chromium)
        self._tunnel.close()

    async def _current(self) -> Chromium:
        async with self._starting:
            if not self._chromium:
                self._chromium = Chromium(self._crawler, await self._tunnel.open())
                self._crawler.stats.inc_value("render/browser_starts")
            return self._chromium

    async def _discard(self, chromium: Chromium) -> None:
        if self._chromium is chromium:
            self._chromium = None
            await chromium.close()
