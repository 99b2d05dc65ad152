"""The browser: one Chromium process that pages share, kept off the network."""

import asyncio
import os
import shutil
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler
from scrapy_playwright.provider import PlaywrightBrowserProvider

from crawler.engine.failures import RequestFailed, TemporaryFailure
from crawler.errors import CrawlerError
from crawler.render.resources import detached
from crawler.render.tab import Tab
from crawler.render.tunnel import Tunnel
from crawler.text import clean

MAX_TABS = 4
RESPONSE_SECONDS = 10
DRIVER_CLOSING_SECONDS = 2
PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
# Whatever the browser sends by itself goes to the tunnel, which lets only WebSockets through.
OFF_THE_NETWORK = (
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-gpu",
)


class NoBrowser(CrawlerError):
    """Chromium is missing, or does not start."""


class Browser:
    """Starts Chromium at the first page that needs it, and again if it hangs or dies."""

    def __init__(self, crawler: Crawler, tunnel: Tunnel) -> None:
        self._crawler = crawler
        self._tunnel = tunnel
        self._tabs = asyncio.Semaphore(MAX_TABS)
        self._starting = asyncio.Lock()
        self._chromium: _Chromium | None = None

    async def render(self, new_tab: Callable[[], Tab]) -> Response:
        async with self._tabs:
            # A second go, since it may have been another tab that brought the browser down.
            for _ in range(2):
                chromium = await self._current()
                try:
                    await chromium.start()
                    return await chromium.render(new_tab())
                except RequestFailed:
                    if await chromium.is_responsive():
                        raise
                await self._discard(chromium)
        raise TemporaryFailure("not rendered: the browser hung or died")

    async def close(self) -> None:
        if self._chromium:
            await self._discard(self._chromium)
        self._tunnel.close()

    async def _current(self) -> "_Chromium":
        async with self._starting:
            if not self._chromium:
                self._chromium = _Chromium(self._crawler, await self._tunnel.open())
                self._crawler.stats.inc_value("render/browser_starts")
            return self._chromium

    async def _discard(self, chromium: "_Chromium") -> None:
        if self._chromium is chromium:
            self._chromium = None
            await chromium.close()


class _Chromium:
    """One browser process, with its own scrapy-playwright handler and Playwright driver."""

    def __init__(self, crawler: Crawler, proxy: str) -> None:
        self._timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._user_agent = crawler.settings["USER_AGENT"]
        self._handler = ScrapyPlaywrightDownloadHandler(crawler)
        config = self._handler.config
        config.launch_options = _launch_options(config.launch_options, proxy)
        # A browser that is not ours to start would not be ours to keep off the network.
        config.browser_type_name = "chromium"
        config.cdp_url = None
        config.connect_url = None
        config.target_closed_max_retries = 0
        config.navigation_timeout_ms = 0
        config.max_pages_per_context = sys.maxsize
        self._handler.browser_provider = PlaywrightBrowserProvider(config)
        self._closing: set[asyncio.Future[None]] = set()
        self._pid: int | None = None
        self._launch: asyncio.Future[None] | None = None

    async def start(self) -> None:
        self._launch = self._launch or detached(self._launch_browser())
        await asyncio.shield(self._launch)

    async def _launch_browser(self) -> None:
        provider = self._handler.browser_provider
        try:
            await provider.start()
            self._browser = await provider.launch_browser()
            self._handler.browser = self._browser
            self._session = await self._browser.new_browser_cdp_session()
            processes = (await self._session.send("SystemInfo.getProcessInfo"))["processInfo"]
        except (PlaywrightError, TypeError) as error:
            raise NoBrowser(
                f"Chromium did not start: {clean(str(error).splitlines()[0])}\n"
                "Install it (`apt install chromium` or `playwright install chromium`), "
                "or see PLAYWRIGHT_LAUNCH_OPTIONS in docs/javascript.md."
            ) from None
        except Exception as error:
            # Playwright's driver has died, as it does of a Ctrl-C while it starts.
            raise TemporaryFailure(f"not rendered: {error}") from None
        self._pid = next(each["id"] for each in processes if each["type"] == "browser")

    async def render(self, tab: Tab) -> Response:
        rendering = self._handler.download_request(tab.request(self._user_agent))
        try:
            return await tab.watch(rendering, self._timeout)
        finally:
            closing = detached(tab.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    async def is_responsive(self) -> bool:
        with suppress(Exception):
            await asyncio.wait_for(self._session.send("Browser.getVersion"), RESPONSE_SECONDS)
            return True
        return False

    async def close(self) -> None:
        """Kill the process, since it has nothing to save and a hung one would not close."""
        for task in filter(None, [self._launch, *self._closing]):
            task.cancel()
        if self._pid and self._browser.is_connected():
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
        provider = self._handler.browser_provider
        if provider.playwright:
            with suppress(Exception):
                await asyncio.wait_for(provider.close(), DRIVER_CLOSING_SECONDS)


def _launch_options(given: dict[str, Any], proxy: str) -> dict[str, Any]:
    on_path = None if "channel" in given else next(filter(None, map(shutil.which, PROGRAMS)), None)
    return {
        # With none, Playwright looks for its own.
        "executable_path": on_path,
        # Playwright turns it off for everyone, but only root can't have it.
        "chromium_sandbox": os.geteuid() != 0,
        **given,
        # The crawl decides when to stop.
        "handle_sigint": False,
        "handle_sigterm": False,
        "args": [*given.get("args", ()), f"--proxy-server={proxy}", *OFF_THE_NETWORK],
    }
