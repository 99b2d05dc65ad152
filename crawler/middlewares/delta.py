"""Decides which pages of a refresh need no request, and which need only a conditional one."""

import time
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
from crawler.engine.frontier import REQUEST, Row
from crawler.engine.job import Job, extension
from crawler.engine.lease import Lease, LeaseOutcome
from crawler.parsing.parse import RENDERED
from crawler.spiders.codec import page_leases
from crawler.storage.outcomes import Outcome
from crawler.terminal import command_for, say
from crawler.text.times import DAY, parse_time

SETTLED = (Outcome.OK, Outcome.MOVED, Outcome.GONE)
CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
# A shared database's clock may be this far ahead of ours.
CLOCK_SKEW_SECONDS = 60


class DeltaMiddleware(DeltaFetch):  # type: ignore[misc]
    """Answers a request from the catalog if its last visit still stands.

    It takes scrapy-deltafetch's settings and meta keys, but not its dbm file, which notes a key
    before its item is stored, never expires one, and can't be shared by two processes. It works at
    the downloader, since a page that is skipped must still have its stored links followed. It
    stays on without DELTAFETCH_ENABLED, so that a pass never asks twice.
    """

    def __init__(self, crawler: Crawler, *, max_age: float, reset: bool, pass_id: int) -> None:
        super().__init__(dir=None, reset=reset, stats=crawler.stats)
        self._max_age = max_age
        self._pass_id = pass_id
        self._settings = crawler.settings
        self._render = getattr(crawler.spider, "job_arguments", {}).get("render")
        self._processors = set(options.functions(crawler.settings, "PAGE_PROCESSORS"))
        # Reused pages that some of those processors have not seen, and that others have.
        self._unprocessed = 0
        self._overprocessed = 0
        crawler.signals.connect(self._mark_reusable, signals.leases_received)
        crawler.signals.connect(self._tell_of_unprocessed, scrapy_signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        settings = crawler.settings
        reset = (
            settings.getbool("DELTAFETCH_RESET")
            or not settings.getbool("DELTAFETCH_ENABLED")
            or bool(getattr(crawler.spider, "deltafetch_reset", False))
        )
        return cls(
            crawler,
            max_age=options.duration(settings, "DELTAFETCH_MAX_AGE"),
            reset=reset,
            pass_id=extension(crawler, Job).current.id,
        )

    def process_request(self, request: Request) -> Response | None:
        leases = page_leases(request)
        if not leases:
            return None
        lease = leases[0]
        page = staged(lease)
        # A row that was put back needs a download, whatever was decided before.
        page.reuses_previous = not lease.needs_download
        if page.reuses_previous:
            self.stats.inc_value("deltafetch/skipped")
            self._count_if_unprocessed(page.previous)
            return HtmlResponse(request.url, flags=["reused"])
        # A seed is read in full: its validators may not cover the posts that it lists.
        may_ask = lease.row.depth > 0 and not self._must_fetch(lease)
        if may_ask and page.previous and not self._depends_on_scripts(page.previous):
            request.headers.update(_conditions(page.previous))
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status == 304 and any(name in request.headers for name in CONDITIONS.values()):
            self.stats.inc_value("deltafetch/not_modified")
            for page in map(staged, page_leases(request)):
                page.reuses_previous = bool(page.previous)
                self._count_if_unprocessed(page.previous)
        return response

    def _mark_reusable(self, leases: list[Lease]) -> list[LeaseOutcome]:
        """Decide as rows are leased, so that one that needs no request need not wait for a host."""
        skipped = []
        for lease in filter(self._is_fresh, leases):
            page = staged(lease)
            if page.previous and lease.row.kind != REQUEST:
                page.reuses_previous = not self._must_render(page.previous, lease.row)
            else:
                self.stats.inc_value("deltafetch/skipped")
                reason = "its deltafetch_key was fetched before"
                skipped.append(LeaseOutcome(Outcome.SKIPPED, reason, lease=lease))
        return skipped

    def _is_fresh(self, lease: Lease) -> bool:
        page = staged(lease)
        row = lease.row
        visit = page.previous
        data = row.data or {}
        # Where a temporary redirect leads may depend on a cookie.
        if visit and visit.outcome == Outcome.MOVED and VIA in data and not row.outcome:
            return False
        if visit and visit.pass_id == self._pass_id:
            return visit.outcome in SETTLED or row.outcome is not None
        if self._must_fetch(lease) or UNLINKED in data:
            return False
        # The spider's own word for what makes this the same page as before.
        if delta_key(lease):
            return 0 <= _age(page.delta_key_seen_at or 0) < self._max_age
        return visit is not None and self._still_stands(visit, row)

    def _must_fetch(self, lease: Lease) -> bool:
        """Say whether a page is to be fetched in full, whatever its age and its validators."""
        page = staged(lease)
        visit = page.previous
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
            return _is_unchanged(row.lastmod, visit)
        if _conditions(visit):
            return False
        return _age(visit.checked_at) < self._max_age

    def _must_render(self, visit: Visit, row: Row) -> bool:
        """Say whether a page that is fresh by its age must go through the browser all the same."""
        if row.kind != Kind.PAGE or visit.outcome == Outcome.MOVED:
            return False
        if visit.pass_id == self._pass_id or not self._depends_on_scripts(visit):
            return False
        # A sitemap's date speaks of the content, wherever that comes from.
        return not (row.lastmod and visit.response_headers().get(RENDERED) == "yes")

    def _depends_on_scripts(self, visit: Visit) -> bool:
        """Say whether scripts may fetch new text for a page whose own HTML has not changed."""
        if self._render == "auto":
            return visit.response_headers().get(RENDERED) != "no"
        return self._render == "always"

    def _count_if_unprocessed(self, visit: Visit | None) -> None:
        if not visit or visit.processors is None or visit.pass_id == self._pass_id:
            return
        earlier = set(visit.processor_versions())
        self._unprocessed += bool(self._processors - earlier)
        self._overprocessed += bool(earlier - self._processors)

    def _tell_of_unprocessed(self) -> None:
        if self._unprocessed:
            reparse = command_for(self._settings, "reparse")
            say(
                self._settings,
                f"{self._unprocessed:,} reused pages were read without some of these "
                f"PAGE_PROCESSORS. `{reparse}` with the same setting runs them.",
            )
        if self._overprocessed:
            say(
                self._settings,
                f"{self._overprocessed:,} reused pages keep the `extra` of processors that are not "
                "in PAGE_PROCESSORS. A crawl with -s DELTAFETCH_RESET=True drops it.",
            )


def _age(moment: float) -> float:
    """Return the seconds since a moment: below zero if a wrong clock gave it."""
    seconds = time.time() - moment
    return seconds if seconds < -CLOCK_SKEW_SECONDS else max(seconds, 0)


def _conditions(visit: Visit) -> dict[str, bytes]:
    """Return the headers that ask whether a page has changed since a visit."""
    # GitHub gives every response a new ETag.
    if visit.kind != Kind.PAGE or visit.outcome != Outcome.OK:
        return {}
    headers = visit.response_headers()
    return {
        condition: headers[name].partition("\n")[0].encode("latin-1")
        for name, condition in CONDITIONS.items()
        if name in headers
    }


def _is_unchanged(lastmod: str, visit: Visit) -> bool:
    """Say whether a sitemap's `lastmod` shows a page to be as it was at a visit."""
    if visit.lastmod and visit.lastmod != lastmod:
        return False
    try:
        changed = parse_time(lastmod)
    except ValueError:
        return visit.lastmod == lastmod
    if "T" in lastmod and visit.lastmod:
        return True
    # A bare date may mean any time of that day, so one visit after it is over is needed.
    if "T" not in lastmod:
        changed += DAY
    return changed <= visit.checked_at
