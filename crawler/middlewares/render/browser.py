"""Owns the Chromium that scrapy-playwright drives, and replaces it when it hangs or dies."""

import asyncio
import os
import shutil
import signal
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
from crawler.middlewares.render.tab import Tab
from crawler.middlewares.render.tasks import detached
from crawler.middlewares.render.tunnel import Tunnel
from crawler.text import clean

MAX_TABS = 4
ANSWER_SECONDS = 10
CLOSING_SECONDS = 2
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

    async def _current(self) -> "Chromium":
        async with self._starting:
            if not self._chromium:
                self._chromium = Chromium(self._crawler, await self._tunnel.open())
                self._crawler.stats.inc_value("render/browser_starts")
            return self._chromium

    async def _discard(self, chromium: "Chromium") -> None:
        if self._chromium is chromium:
            self._chromium = None
            await chromium.close()


class Chromium:
    """One browser process, with its own scrapy-playwright handler and Playwright driver."""

    def __init__(self, crawler: Crawler, proxy: str) -> None:
        self._timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._user_agent = crawler.settings["USER_AGENT"]
        self._handler = ScrapyPlaywrightDownloadHandler(crawler)
        config = self._handler.config
        config.launch_options = _launch_options(config.launch_options, proxy)
        # A browser that is not ours to start would not be ours to keep off the network.
        config.browser_type_name, config.cdp_url, config.connect_url = "chromium", None, None
        config.target_closed_max_retries = config.navigation_timeout_ms = 0
        self._handler.browser_provider = PlaywrightBrowserProvider(config)
        self._pid: int | None = None
        self._launch: asyncio.Future[None] | None = None

    async def start(self) -> None:
        self._launch = self._launch or detached(self._launched())
        await asyncio.shield(self._launch)

    async def _launched(self) -> None:
        provider = self._handler.browser_provider
        try:
            await provider.start()
            self._browser = self._handler.browser = await provider.launch_browser()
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
        request = tab.request(self._user_agent)
        try:
            return await tab.watch(self._handler.download_request(request), self._timeout)
        finally:
            if wrapper := self._handler.context_wrappers.get(request.meta["playwright_context"]):
                # A dead driver's errors are plain exceptions.
                with suppress(Exception):
                    await asyncio.wait_for(wrapper.context.close(), CLOSING_SECONDS)

    async def answers(self) -> bool:
        with suppress(Exception):
            await asyncio.wait_for(self._session.send("Browser.getVersion"), ANSWER_SECONDS)
            return True
        return False

    async def close(self) -> None:
        """It has nothing to save, and a hung one would not close if asked."""
        if self._launch:
            self._launch.cancel()
        if self._pid and self._browser.is_connected():
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
        with suppress(Exception):
            await asyncio.wait_for(self._handler.browser_provider.close(), CLOSING_SECONDS)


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
        "proxy": None,
        "args": [*given.get("args", ()), f"--proxy-server={proxy}", *OFF_THE_NETWORK],
    }
