"""Tells a server that refuses us from a few URLs that it refuses, by asking for a known page."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response
from scrapy.http.request import NO_CALLBACK

from crawler.engine.failures import FORBIDDEN_STATUSES, is_temporary
from crawler.engine.politeness.pacing import Politeness
from crawler.urls.origins import origin_of

MAX_REMEMBERED = 2000
MAX_WITNESS_BYTES = 1024 * 1024
TIMEOUT_SECONDS = 15
# The meta keys that say who is asking.
IDENTITY = ("cookiejar", "proxy")


@dataclass(slots=True)
class Standing:
    """How a server has treated us in this run."""

    # The witness: the last page that it served, or else its home page.
    url: str
    headers: Headers | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    # Since the last answer that was no refusal: 401s and 403s, and pauses.
    forbidden: int = 0
    pauses: int = 0
    first_paused_at: float = 0.0  # on the monotonic clock
    # The keys of the rows that it rate-limits while it serves others.
    singled_out: set[str] = field(default_factory=set)
    asking: asyncio.Future[bool] | None = None


class Witnesses:
    """Keeps each server's standing, and asks for its witness when that is in doubt."""

    def __init__(self, crawler: Crawler, politeness: Politeness) -> None:
        self._crawler, self._politeness = crawler, politeness
        self._standings: dict[str, Standing] = {}

    def standing(self, origin: str) -> Standing:
        # Entered anew, so that the least recently used comes first.
        standing = self._standings.pop(origin, None) or Standing(f"{origin}/")
        self._standings[origin] = standing
        if len(self._standings) > MAX_REMEMBERED:
            del self._standings[next(iter(self._standings))]
        return standing

    def served(self, request: Request, response: Response) -> None:
        """The server gave an answer that is no refusal."""
        origin = origin_of(request.url)
        standing = self.standing(origin)
        if standing.forbidden or standing.pauses:
            self._politeness.outages.answered(origin)
            standing.forbidden = standing.pauses = 0
        is_small = len(response.body) <= MAX_WITNESS_BYTES
        if request.method == "GET" and response.status == 200 and is_small:
            standing.url, standing.headers = request.url, request.headers
            standing.meta = {name: request.meta[name] for name in IDENTITY if name in request.meta}

    async def serves_others(self, refused: Request) -> bool:
        """Whether the server that refused this request serves its witness right now."""
        origin = origin_of(refused.url)
        standing = self.standing(origin)
        if not standing.asking:
            self._politeness.probing.add(origin)
            standing.asking = asyncio.ensure_future(self._ask(origin, standing))
        return await asyncio.shield(standing.asking)

    async def _ask(self, origin: str, standing: Standing) -> bool:
        flags = ("is_witness", "dont_cache", "dont_redirect", "dont_retry", "untrusted")
        meta = standing.meta | dict.fromkeys(flags, True) | {"download_timeout": TIMEOUT_SECONDS}
        request = Request(standing.url, NO_CALLBACK, headers=standing.headers, meta=meta)
        self._crawler.stats.inc_value("backoff/witnesses")
        try:
            status = (await self._crawler.engine.download_async(request)).status
        except Exception:
            return False
        finally:
            standing.asking = None
            self._politeness.probing.discard(origin)
        return status not in FORBIDDEN_STATUSES and not is_temporary(status)
