"""Downloads the start of a robots.txt, however large the file is."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from crawler.engine.failures import PROXY_LOGIN_STATUS, TemporaryFailure, classify
from crawler.engine.headers import redirect_target
from crawler.engine.politeness.robots_txt import MAX_BYTES

MAX_REDIRECTS = 5
TIMEOUT_SECONDS = 15
FLAGS = ("is_robots_txt", "dont_obey_robotstxt", "dont_redirect", "dont_retry", "allow_offsite")


class RobotsDownloader:
    """Scrapy would refuse a file past DOWNLOAD_MAXSIZE, so this cuts and inflates for itself."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._timeout = min(crawler.settings.getfloat("DOWNLOAD_TIMEOUT"), TIMEOUT_SECONDS)
        self._downloads = 0

    async def download(self, origin: str) -> bytes:
        """Empty where there is no file. Raises `RequestFailed` where that can't be told."""
        url: str | None = f"{origin}/robots.txt"
        meta = dict.fromkeys(FLAGS, True) | {
            "download_timeout": self._timeout,
            "download_maxsize": 0,
            "download_warnsize": 0,
        }
        for _ in range(MAX_REDIRECTS + 1):
            request = Request(str(url), NO_CALLBACK, headers={"Accept-Encoding": "gzip"}, meta=meta)
            try:
                with self._listening():
                    response = await self._crawler.engine.download_async(request)
            except Exception as error:
                raise classify(error, request) from error
            if not 300 <= response.status < 400 or not (url := redirect_target(response)):
                break
        if response.status >= 500 or response.status == PROXY_LOGIN_STATUS:
            raise classify(TemporaryFailure(f"HTTP {response.status}", response.status), request)
        # No such file, or more redirects than the RFC asks us to follow: no rules.
        if response.status >= 300:
            return b""
        if "gzipped" not in response.flags:
            return response.body
        try:
            return zlib.decompressobj(wbits=31).decompress(response.body, MAX_BYTES + 1)
        except zlib.error:
            raise TemporaryFailure("body can't be inflated", response.status) from None

    @contextmanager
    def _listening(self) -> Iterator[None]:
        """Only while there is a download of ours, since every page's chunks send the signal."""
        manager = self._crawler.signals
        manager.connect(self._stop_when_enough, signals.bytes_received)
        manager.connect(self._keep_gzipped, signals.response_downloaded)
        self._downloads += 1
        try:
            yield
        finally:
            self._downloads -= 1
            if not self._downloads:
                manager.disconnect(self._stop_when_enough, signals.bytes_received)
                manager.disconnect(self._keep_gzipped, signals.response_downloaded)

    def _stop_when_enough(self, data: bytes, request: Request) -> None:
        if request.meta.get("is_robots_txt"):
            received = request.meta["received"] = request.meta.get("received", 0) + len(data)
            if received > MAX_BYTES:
                raise StopDownload(fail=False)

    def _keep_gzipped(self, response: Response, request: Request) -> None:
        if request.meta.get("is_robots_txt"):
            # For an encoding that we did not ask for, which Scrapy inflates.
            del request.meta["download_maxsize"]
            if response.headers.getlist("Content-Encoding") == [b"gzip"]:
                del response.headers["Content-Encoding"]
                response.flags.append("gzipped")
