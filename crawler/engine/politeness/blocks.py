"""Stops a server that answers 401 or 403 to everything from using up the queue."""

import time

from scrapy import Request
from scrapy.crawler import Crawler

from crawler.engine.components import extension
from crawler.engine.failures import Paused
from crawler.engine.frontier.rows import REQUEST
from crawler.engine.job import Job
from crawler.engine.lease import leases_of
from crawler.engine.politeness.pacing import Politeness
from crawler.engine.politeness.witness import Witnesses
from crawler.urls.origins import origin_of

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
