"""Refresh: which rows need no request, and which need only a conditional one."""

import time
from datetime import UTC, datetime, timedelta
from typing import Self

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy_deltafetch import DeltaFetch

from crawler.catalog.results import VIA, Kind
from crawler.catalog.staged import UNLINKED, delta_key, staged
from crawler.catalog.visits import Visit
from crawler.config import options
from crawler.engine import signals
from crawler.engine.components import extension
from crawler.engine.frontier.rows import REQUEST, Row
from crawler.engine.job import Job
from crawler.engine.lease import Lease
from crawler.spiders.codec import page_leases
from crawler.storage.outcomes import Outcome
from crawler.terminal.notices import program, say

SETTLED = (Outcome.OK, Outcome.MOVED, Outcome.GONE)
CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
# A shared database's clock may be this far ahead of ours.
CLOCK_SKEW_SECONDS = 60


class DeltaMiddleware(DeltaFetch):  # type: ignore[misc]
    """scrapy-deltafetch with the catalog's visits in place of its dbm file.

    That file notes a key before its item is stored, never expires one, and can't be shared by two
    processes. This works at the downloader, since a page that is skipped must still have its stored
    links followed. It stays on without DELTAFETCH_ENABLED, so that a pass never asks twice.
    """

    def __init__(self, crawler: Crawler, max_age: float, reset: bool, pass_id: int) -> None:
        super().__init__(dir=None, reset=reset, stats=crawler.stats)
        self._max_age, self._pass_id, self._settings = max_age, pass_id, crawler.settings
        self._processors = set(options.functions(crawler.settings, "PAGE_PROCESSORS"))
        self._unprocessed = 0
        crawler.signals.connect(self._note_status, scrapy_signals.response_downloaded)
        crawler.signals.connect(self._tell_of_unprocessed, scrapy_signals.spider_closed)
        crawler.signals.connect(self.mark_reusable, signals.leases_received)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        settings = crawler.settings
        return cls(
            crawler,
            options.duration(settings, "DELTAFETCH_MAX_AGE"),
            settings.getbool("DELTAFETCH_RESET")
            or not settings.getbool("DELTAFETCH_ENABLED")
            or bool(getattr(crawler.spider, "deltafetch_reset", False)),
            extension(crawler, Job).current.id,
        )

    def mark_reusable(self, leases: list[Lease]) -> None:
        for lease in leases:
            page, row = staged(lease), lease.row
            was_moved = page.previous and page.previous.outcome == Outcome.MOVED
            if was_moved and VIA in (row.data or {}) and not row.outcome:
                # Where a temporary redirect leads may depend on a cookie.
                stands = False
            elif page.previous and page.previous.pass_id == self._pass_id:
                stands = page.previous.outcome in SETTLED or row.outcome is not None
            elif self._must_fetch(lease) or UNLINKED in (row.data or {}):
                stands = False
            elif delta_key(lease):
                # The spider's own word for what makes this the same page as before.
                stands = 0 <= _age(page.delta_key_seen_at or 0) < self._max_age
            else:
                stands = bool(page.previous and self._still_stands(page.previous, row))
            if stands and (row.kind == REQUEST or not page.previous):
                self.stats.inc_value("deltafetch/skipped")
                lease.set_outcome(Outcome.SKIPPED, "its deltafetch_key was fetched before")
            elif stands:
                page.reuses_previous, lease.needs_download = True, False

    def _must_fetch(self, lease: Lease) -> bool:
        """In full, whatever its age and its validators."""
        page, visit = staged(lease), staged(lease).previous
        if visit and visit.doubted_at and visit.checked_at - visit.doubted_at < self._max_age:
            return True
        is_exempt = (lease.row.data or {}).get("deltafetch_enabled") is False
        return bool(self.reset) or page.must_fetch or is_exempt

    def _still_stands(self, visit: Visit, row: Row) -> bool:
        if visit.outcome not in SETTLED or visit.kind != row.kind or _age(visit.checked_at) < 0:
            return False
        # New things show up on seeds, lists, sitemaps and a site's front pages.
        if visit.is_list or row.depth <= (1 if row.kind == Kind.PAGE else 0):
            return False
        if row.lastmod and visit.outcome == Outcome.OK:
            return _unchanged(row.lastmod, visit)
        if _conditions(visit):
            return False
        return _age(visit.checked_at) < self._max_age

    def process_request(self, request: Request) -> Response | None:
        if not (leases := page_leases(request)):
            return None
        row, page = leases[0].row, staged(leases[0])
        page.reuses_previous = not leases[0].needs_download
        if page.reuses_previous:
            self.stats.inc_value("deltafetch/skipped")
            self._note_reuse(page.previous)
            return HtmlResponse(request.url, flags=["reused"])
        # A seed is read in full: its validators may not cover the posts that it lists.
        if page.previous and not self._must_fetch(leases[0]) and row.depth > 0:
            request.headers.update(_conditions(page.previous))
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status == 304 and any(name in request.headers for name in CONDITIONS.values()):
            self.stats.inc_value("deltafetch/not_modified")
            for lease in page_leases(request):
                staged(lease).reuses_previous = bool(staged(lease).previous)
                self._note_reuse(staged(lease).previous)
        return response

    def _note_status(self, request: Request, response: Response) -> None:
        for lease in page_leases(request):
            staged(lease).status = response.status

    def _note_reuse(self, visit: Visit | None) -> None:
        if visit and visit.processors is not None and visit.pass_id != self._pass_id:
            self._unprocessed += not self._processors.issubset(visit.processor_names())

    def _tell_of_unprocessed(self) -> None:
        if self._unprocessed:
            say(
                self._settings,
                f"{self._unprocessed:,} reused pages were read without some of these "
                f"PAGE_PROCESSORS. `{program()} reparse` with the same setting runs them.",
            )


def _age(moment: float) -> float:
    """Below zero for a time that a wrong clock gave."""
    seconds = time.time() - moment
    return seconds if seconds < -CLOCK_SKEW_SECONDS else max(seconds, 0)


def _conditions(visit: Visit) -> dict[str, bytes]:
    # GitHub gives every response a new ETag.
    if visit.kind != Kind.PAGE or visit.outcome != Outcome.OK:
        return {}
    headers = visit.response_headers()
    return {
        condition: headers[name].partition("\n")[0].encode("latin-1")
        for name, condition in CONDITIONS.items()
        if name in headers
    }


def _unchanged(lastmod: str, visit: Visit) -> bool:
    if visit.lastmod and visit.lastmod != lastmod:
        return False
    try:
        changed = datetime.fromisoformat(lastmod)
    except ValueError:
        return visit.lastmod == lastmod
    if "T" in lastmod and visit.lastmod:
        return True
    # A bare date may mean any time of that day, so one visit after it is over is needed.
    changed += timedelta(days="T" not in lastmod and changed.year < 9999)
    return changed.replace(tzinfo=changed.tzinfo or UTC).timestamp() <= visit.checked_at
