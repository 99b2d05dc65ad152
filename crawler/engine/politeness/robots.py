"""Downloads and reads robots.txt, by RFC 9309."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from protego import Protego
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from crawler.engine.failures import (
    PROXY_LOGIN_STATUS,
    RequestFailed,
    TemporaryFailure,
    classify,
    redirect_target,
)
from crawler.text.bodies import decode_html

MAX_REDIRECTS = 5
TIMEOUT_SECONDS = 15
FLAGS = ("is_robots_txt", "dont_obey_robotstxt", "dont_redirect", "dont_retry", "allow_offsite")
MAX_BYTES = 500 * 1024
LONGEST_DELAY = 24 * 3600
ANYONE = "*"
# With the misspellings and missing colons that Protego accepts.
_AGENT = re.compile(r"user[- ]?agent\s*[:\s]\s*(.*)", re.I)
_RULE = re.compile(r"(?:allow|di[asl]+[oa]w)\b", re.I)
_PACE = re.compile(r"(?:crawl[- ]delay|request[- ]rate)\b", re.I)


class Rules:
    """The rules for one user agent, from a file's first MAX_BYTES."""

    def __init__(self, body: bytes, user_agent: str) -> None:
        lines = decode_html(body[:MAX_BYTES], "text/plain; charset=utf-8").splitlines()
        if len(body) > MAX_BYTES:
            # Half a rule would be another rule.
            lines.pop()
        ours = _lines_for(product_token(user_agent), lines)
        self._parsed = Protego.parse("\n".join([f"User-agent: {ANYONE}", *ours]))
        self.sitemaps = list(self._parsed.sitemaps)
        rate = self._parsed.request_rate(ANYONE)
        by_rate = rate.seconds / rate.requests if rate and rate.requests > 0 else 0
        delay = max(self._parsed.crawl_delay(ANYONE) or 0, by_rate)
        self.delay = min(delay, LONGEST_DELAY) if delay > 0 else 0.0

    def allow(self, url: str) -> bool:
        return self._parsed.can_fetch(url, ANYONE)


def product_token(user_agent: str) -> str:
    """Return a user agent's name alone: "Some-Bot/1.0 (+https://…)" gives "some-bot"."""
    if re.match(r"\*(\s|$)", user_agent):
        return ANYONE
    return re.split(r"[^\w-]", user_agent.lstrip("*"))[0].lower()


def _lines_for(token: str, lines: list[str]) -> list[str]:
    """Pick the groups that name `token`, or else those for anyone, and the sitemap lines."""
    groups: dict[str, list[str]] = defaultdict(list)
    others: list[str] = []
    # Only a rule ends a run of names. A delay is for the names just above it.
    group: set[str] = set()
    just_above: set[str] = set()
    had_rule = had_pace = False
    for line in (each.partition("#")[0].strip() for each in lines):
        if agent := _AGENT.match(line):
            named = {product_token(agent[1])} & {token, ANYONE}
            group = named if had_rule else group | named
            just_above = named if had_rule or had_pace else just_above | named
            had_rule = had_pace = False
            # A group with no rules allows everything.
            groups |= {name: [] for name in named if name not in groups}
        elif _RULE.match(line):
            had_rule = True
            for name in group:
                groups[name].append(line)
        elif _PACE.match(line):
            had_pace = True
            for name in just_above:
                groups[name].append(line)
        elif line[:4].lower() == "site":
            others.append(line)
    return groups[token if token in groups else ANYONE] + others


class RobotsDownloader:
    """Downloads the start of a robots.txt, where Scrapy would refuse a large one."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._timeout = min(crawler.settings.getfloat("DOWNLOAD_TIMEOUT"), TIMEOUT_SECONDS)
        self._downloads = 0

    async def download(self, origin: str) -> bytes:
        """Return the file, empty if there is none. Raise `RequestFailed` if that can't be told."""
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
            except RequestFailed:
                raise
            except Exception as error:
                raise classify(error, request) from error
            url = redirect_target(response) if 300 <= response.status < 400 else None
            if not url:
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
        """Listen to downloads only while one is ours, since every page's chunks send a signal."""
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
