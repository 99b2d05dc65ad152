"""Ends a site's refresh by asking for the pages that have lost their last link."""

from collections.abc import Callable
from typing import NamedTuple, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider, NotConfigured

from crawler.catalog.passes import seed_problem
from crawler.catalog.results import Kind, Outlink
from crawler.catalog.staged import UNLINKED
from crawler.engine.frontier import State
from crawler.engine.job import Job, extension, require_job
from crawler.filters import FilterChain
from crawler.spiders.codec import OUTLINK, PageCodec
from crawler.storage.database import Database, chunked
from crawler.storage.outcomes import Outcome

KNOWN = """
    SELECT j.key, j.depth, j.found_on FROM job_pages j JOIN pages p ON p.key = j.key
    WHERE j.job = ? AND p.status < 400
"""


class KnownPage(NamedTuple):
    """A page, and where the job last found it."""

    url: str
    depth: int
    found_on: str | None


class UnlinkedPages:
    """Asks for known pages that nothing led to, or one deleted with its links would stay live."""

    def __init__(self, crawler: Crawler, filters: FilterChain) -> None:
        self._crawler = crawler
        self._filters = filters
        self._has_asked = False
        crawler.signals.connect(self._ask, signals.spider_idle)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        filters = getattr(crawler.spider, "url_filters", None)
        if not filters:
            raise NotConfigured
        return cls(crawler, filters)

    def _ask(self) -> None:
        job = extension(self._crawler, Job)
        storage = job.plan.storage
        if self._has_asked or job.error or not storage:
            return
        self._has_asked = True
        # The job's own connections belong to the committer's thread.
        with storage.frontier(job.plan.location) as frontier, storage.catalog() as catalog:
            if seed_problem(frontier):
                return
            pages = _unlinked_pages(frontier, catalog, lambda page: self._is_wanted(page, job))
        for url, depth, found_on in pages:
            outlink = Outlink(url, Kind.PAGE, data={UNLINKED: True})
            meta = {OUTLINK: outlink, "depth": depth, "found_on": found_on, "verbatim_url": True}
            self._crawler.engine.crawl(Request(url, meta=meta))
        if pages:
            raise DontCloseSpider

    def _is_wanted(self, page: KnownPage, job: Job) -> bool:
        assert isinstance(job.plan.codec, PageCodec)
        filtered = self._filters.apply(page.url)
        return not (
            0 < job.plan.depth_limit < page.depth
            or job.plan.codec.scope.refusal(page.url, page.depth, None)
            or filtered.rejected_by
            or filtered.url != page.url
        )


def _unlinked_pages(
    frontier: Database, catalog: Database, is_wanted: Callable[[KnownPage], bool]
) -> list[KnownPage]:
    """Return the job's pages that this pass has not met, unless they or their way are unwanted."""
    unmet: dict[str, KnownPage] = {}
    for rows in chunked(catalog.stream(KNOWN, frontier.value("SELECT digest FROM job"))):
        met = frontier.rows_in("SELECT key FROM urls WHERE key IN ({})", [row[0] for row in rows])
        met_keys = {key for (key,) in met}
        unmet |= {row[0]: KnownPage(*row) for row in rows if row[0] not in met_keys}
    turned_away = frontier.rows_in(
        "SELECT key FROM urls WHERE (state = ? OR outcome IN (?, ?)) AND key IN ({})",
        {page.found_on for page in unmet.values()} - {None},
        State.SKIPPED,
        Outcome.SKIPPED,
        Outcome.DISALLOWED,
    )
    unwanted = {key for (key,) in turned_away}
    found = []
    for page in sorted(unmet.values(), key=lambda page: (page.depth, page.url)):
        if page.found_on in unwanted or not is_wanted(page):
            unwanted.add(page.url)
        else:
            found.append(page)
    return found
