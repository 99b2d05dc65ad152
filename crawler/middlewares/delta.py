"""Refresh: which rows need no request, and which need only a conditional one."""

import time
from datetime import UTC, datetime, timedelta
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy_deltafetch import DeltaFetch

from crawler.catalog.visits import Visit
from crawler.config import options
from crawler.engine import signals
from crawler.engine.components import extension
from crawler.engine.frontier.rows import Row
from crawler.engine.lease import Task
from crawler.extensions.job import Job

SETTLED = ("ok", "moved", "gone")
CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


class DeltaMiddleware(DeltaFetch):  # type: ignore[misc]
    """scrapy-deltafetch with the catalog's visits in place of its dbm file.

    It works at the downloader, since a page that is skipped must still have its stored links
    followed. It stays on without DELTAFETCH_ENABLED, so that a pass never asks twice.
    """

    def __init__(self, crawler: Crawler, max_age: float, reset: bool, pass_start: float) -> None:
        super().__init__(dir=None, reset=reset, stats=crawler.stats)
        self._max_age, self._pass_start = max_age, pass_start
        crawler.signals.connect(self.mark_reusable, signals.tasks_leased)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        settings = crawler.settings
        return cls(
            crawler,
            options.duration(settings, "DELTAFETCH_MAX_AGE"),
            settings.getbool("DELTAFETCH_RESET") or not settings.getbool("DELTAFETCH_ENABLED"),
            extension(crawler, Job).current.started_at,
        )

    def mark_reusable(self, tasks: list[Task]) -> None:
        for task in tasks:
            task.reuse = bool(task.previous and self._still_stands(task.previous, task.row))

    def _still_stands(self, visit: Visit, row: Row) -> bool:
        if visit.checked_at >= self._pass_start:
            return visit.outcome in SETTLED or row.outcome is not None
        if self.reset or visit.outcome not in SETTLED or visit.kind != row.kind:
            return False
        # New things show up on seeds, lists, sitemaps and a site's front pages.
        if visit.is_list or row.depth <= (1 if row.kind == "page" else 0):
            return False
        if row.lastmod and visit.outcome == "ok":
            return _unchanged(row.lastmod, visit)
        if _conditions(visit):
            return False
        return time.time() - visit.checked_at < self._max_age

    def process_request(self, request: Request) -> Response | None:
        if not (tasks := request.meta.get("tasks")):
            return None
        task = tasks[0]
        if task.reuse:
            self.stats.inc_value("deltafetch/skipped")
            return Response(request.url, flags=["reused"])
        # A front page is read in full: its validators may not cover the posts that it lists.
        if task.previous and not self.reset and task.row.depth > 1:
            request.headers.update(_conditions(task.previous))
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status == 304 and any(name in request.headers for name in CONDITIONS.values()):
            self.stats.inc_value("deltafetch/not_modified")
            for task in request.meta.get("tasks", ()):
                task.reuse = True
                task.settle("ok")
        return response


def _conditions(visit: Visit) -> dict[str, bytes]:
    # GitHub gives every response a new ETag.
    if visit.kind != "page" or visit.outcome != "ok":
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
