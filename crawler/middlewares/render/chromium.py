"""One Chromium process, driven by scrapy-playwright and kept off the network."""

import asyncio
import os
import shutil
import signal
import sys
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler
from scrapy_playwright.provider import PlaywrightBrowserProvider

from crawler.engine.failures import TemporaryFailure
from crawler.errors import CrawlerError
from crawler.middlewares.render.tab import Tab
from crawler.middlewares.render.tasks import detached
from crawler.text import clean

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
        config.max_pages_per_context = sys.maxsize
        self._handler.browser_provider = PlaywrightBrowserProvider(config)
        self._closing: set[asyncio.Future[None]] = set()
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
        rendering = self._handler.download_request(tab.request(self._user_agent))
        try:
            return await tab.watch(rendering, self._timeout)
        finally:
            self._closing.add(closing := detached(tab.close()))
            closing.add_done_callback(self._closing.discard)

    async def answers(self) -> bool:
        with suppress(Exception):
            await asyncio.wait_for(self._session.send("Browser.getVersion"), ANSWER_SECONDS)
            return True
        return False

    async def close(self) -> None:
        """It has nothing to save, and a hung one would not close if asked."""
        for task in filter(None, [self._launch, *self._closing]):
            task.cancel()
        if self._pid and self._browser.is_connected():
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
        if (provider := self._handler.browser_provider).playwright:
            with suppress(Exception):
                await asyncio.wait_for(provider.close(), CLOSING_SECONDS)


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
