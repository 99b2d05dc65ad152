"""Fetches a known good page again, to tell a few bad URLs from a bad server."""

import asyncio
from dataclasses import dataclass, field

from cachetools import LRUCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from crawler.engine.failures import RequestFailed, classify, failure_of_status
from crawler.engine.politeness.outages import Outages
from crawler.urls import origin_of

# A server is probed at this many errors in a row, and if it is well, at longer intervals after.
FIRST_PROBE_AFTER = 3
NEXT_PROBE_AFTER = 20
MAX_SERVERS = 2000
MAX_PAGE_BYTES = 1024 * 1024
TIMEOUT_SECONDS = 15
# The meta keys that say who is asking.
IDENTITY = ("cookiejar", "proxy", "download_slot")
PROBE_FLAGS = ("is_probe", "dont_cache", "dont_redirect", "dont_retry", "untrusted")


@dataclass(slots=True)
class Server:
    """How one origin has answered in this run."""

    has_answered: bool = False
    # The last small page that it served.
    good_page: Request | None = None
    # Its 401s and 403s, and its pauses, since it last gave another answer.
    forbidden: int = 0
    pauses: int = 0
    first_paused_at: float = 0.0  # on the monotonic clock
    # The keys of the rows that it rate-limits while it serves others.
    limited_keys: set[str] = field(default_factory=set)
    # The URLs that gave a 5xx or nothing since its last answer, and the errors until a probe.
    failed_urls: set[str] = field(default_factory=set)
    errors_to_probe: int = FIRST_PROBE_AFTER
    # Whether a probe has shown those errors to be the URLs' own.
    is_well: bool = False

    @property
    def needs_probe(self) -> bool:
        return self.errors_to_probe <= 0

    def count_error(self, url: str) -> bool:
        """Count an error, and say whether it is a sign of strain. One bad page is none."""
        is_new = url not in self.failed_urls
        self.failed_urls.add(url)
        self.errors_to_probe -= 1
        return is_new and len(self.failed_urls) > 1 and not self.is_well

    def count_answer(self) -> None:
        self.has_answered = True
        self.failed_urls.clear()
        self.errors_to_probe = FIRST_PROBE_AFTER
        self.is_well = False

    def pass_probe(self, *, by_good_page: bool) -> None:
        self.has_answered = True
        self.errors_to_probe = min(max(len(self.failed_urls), FIRST_PROBE_AFTER), NEXT_PROBE_AFTER)
        # A static robots.txt proves little, so it excuses only a short run of errors.
        self.is_well = by_good_page or len(self.failed_urls) < NEXT_PROBE_AFTER


class HostProbe:
    """Keeps a `Server` for each origin, and fetches its good page when asked to."""

    def __init__(self, crawler: Crawler, outages: Outages) -> None:
        self._crawler = crawler
        self._outages = outages
        self._servers: LRUCache[str, Server] = LRUCache(MAX_SERVERS)
        self._fetches: dict[str, asyncio.Future[RequestFailed | None]] = {}
        # Origins whose good page or robots.txt is being read. Their other requests wait.
        self.in_progress: set[str] = set()

    def server(self, origin: str) -> Server:
        try:
            return self._servers[origin]
        except KeyError:
            return self._servers.setdefault(origin, Server())

    def note_served(self, request: Request, response: Response) -> None:
        """Note a response that is no error and no refusal."""
        origin = origin_of(request.url)
        server = self.server(origin)
        if server.forbidden or server.pauses or server.failed_urls:
            self._outages.answered(origin)
        server.forbidden = server.pauses = 0
        server.count_answer()
        is_small = len(response.body) <= MAX_PAGE_BYTES
        if request.method == "GET" and response.status == 200 and is_small:
            server.good_page = request

    def url(self, origin: str) -> str:
        """Return the URL of the good page, or of the home page where there is none."""
        page = self.server(origin).good_page
        return page.url if page else f"{origin}/"

    async def fetch(self, origin: str, url: str | None = None) -> RequestFailed | None:
        """Fetch the good page, or `url`, and return its failure if it has one."""
        if origin not in self._fetches:
            self.in_progress.add(origin)
            self._fetches[origin] = asyncio.ensure_future(self._fetch(origin, url))
        return await asyncio.shield(self._fetches[origin])

    async def _fetch(self, origin: str, url: str | None) -> RequestFailed | None:
        request = Request(url or self.url(origin), NO_CALLBACK)
        if page := self.server(origin).good_page:
            request.headers.update(page.headers)
            request.meta.update({name: page.meta[name] for name in IDENTITY if name in page.meta})
        request.meta.update(dict.fromkeys(PROBE_FLAGS, True), download_timeout=TIMEOUT_SECONDS)
        self._crawler.stats.inc_value("backoff/probes")
        try:
            response = await self._crawler.engine.download_async(request)
        except Exception as error:
            return classify(error, request)
        finally:
            del self._fetches[origin]
            self.in_progress.discard(origin)
        return failure_of_status(response.status)
