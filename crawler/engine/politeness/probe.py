"""Fetches a known good page again, to tell a refused URL from a refused crawler."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response
from scrapy.http.request import NO_CALLBACK

from crawler.engine.failures import FORBIDDEN_STATUSES, Paused, is_temporary
from crawler.engine.frontier import REQUEST
from crawler.engine.job import Job, extension
from crawler.engine.lease import leases_of
from crawler.engine.politeness import Politeness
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


# The witness is asked at this many refusals in a row, and if it is served, now and then after.
FIRST_CHECK = 3
CHECK_EVERY = 20


def expects(crawler: Crawler, request: Request, status: int) -> bool:
    """Whether the spider has named this status as one for its callback."""
    handled = getattr(crawler.spider, "handle_httpstatus_list", ())
    return status in request.meta.get("handle_httpstatus_list", handled)


class Blocks:
    """Makes a block an outage, so that the server's requests stay queued."""

    def __init__(self, crawler: Crawler, politeness: Politeness, witnesses: Witnesses) -> None:
        self._crawler, self._politeness, self._witnesses = crawler, politeness, witnesses

    async def forbidden(self, request: Request, status: int) -> None:
        """Raises `Paused` if the refusal is of us, and not of this URL."""
        if not self._politeness.keeps_queue or self._is_the_spiders(request, status):
            return
        origin, outages = origin_of(request.url), self._politeness.outages
        standing = self._witnesses.standing(origin)
        standing.forbidden += 1
        # A run that was blocked leaves its witness, so the next one fails nothing to find out.
        job, name = extension(self._crawler, Job), f"witness of a block by {origin}"
        if (earlier := job.state.get(name)) and standing.headers is None:
            standing.url = earlier
        is_due = earlier or standing.forbidden % CHECK_EVERY == FIRST_CHECK
        if not (is_due or standing.asking or origin in outages.current):
            return
        if not outages.wait(origin, time.monotonic()):
            if await self._witnesses.serves_others(request):
                outages.answered(origin)
                if job.state.get(name):
                    job.remember(name, "")
                return
            job.remember(name, standing.url)
            # Requests that were out together count as one try.
            if not outages.wait(origin, time.monotonic()):
                cause = f"{origin} answers HTTP {status} to everything, even to {standing.url}"
                outages.failed(origin, cause, time.monotonic(), known=False, reached=True)
        raise Paused(f"HTTP {status}", status)

    def _is_the_spiders(self, request: Request, status: int) -> bool:
        """Whether the spider has made any provision for this status."""
        leases, settings = leases_of(request), self._crawler.settings
        if not leases or expects(self._crawler, request, status):
            return True
        named = settings.getlist("HTTPERROR_ALLOWED_CODES") + settings.getlist("RETRY_HTTP_CODES")
        return leases[0].row.kind == REQUEST and bool(
            request.errback
            or request.meta.get("handle_httpstatus_all")
            or settings.getbool("HTTPERROR_ALLOW_ALL")
            or status in map(int, named)
        )
