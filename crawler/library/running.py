"""Runs one crawl in this process, and raises what went wrong with it."""

import signal
from asyncio import Task
from dataclasses import dataclass
from typing import Any

from scrapy import Spider
from scrapy.crawler import Crawler, CrawlerProcessBase
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawler.catalog.stats import JobStats
from crawler.catalog.store import CatalogStore
from crawler.engine.job import Job
from crawler.errors import BadUsage, CrawlerError
from crawler.search import derived
from crawler.storage.outcomes import Outcome

MANY_UNCONFIRMED = 10


@dataclass(frozen=True)
class CrawlSummary:
    """How a crawl ended."""

    # False if it was paused, by a signal or a CLOSESPIDER_* limit.
    finished: bool
    # URLs by outcome, and what changed in the catalog, as in `status --json`. For our spiders
    # they cover the whole pass; for any other spider, this run.
    outcomes: dict[str, int]
    changes: dict[str, int]
    # Scrapy's stats of this run.
    stats: dict[str, Any]


def crawler_for(process: CrawlerProcessBase, spider: str | type[Spider]) -> Crawler:
    names = sorted(process.spider_loader.list())
    if isinstance(spider, str) and spider not in names:
        problem = f"Can't crawl {spider!r}. " if spider else ""
        raise BadUsage(f"{problem}Name one spider: {' or '.join(names)}.")
    return process.create_crawler(spider)


def run_crawl(
    process: CrawlerProcessBase, crawler: Crawler, arguments: dict[str, Any]
) -> CrawlSummary:
    errors: list[BaseException | None] = []

    def note(failure: Failure) -> None:
        errors.append(failure.value)

    crawling = process.crawl(crawler, **arguments)
    if isinstance(crawling, Deferred):
        crawling.addErrback(note)
    process.start()
    if isinstance(crawling, Task) and crawling.done() and not crawling.cancelled():
        errors.append(crawling.exception())
    if error := next(filter(None, errors), None):
        raise error
    job, stats = crawler.get_extension(Job), dict(crawler.stats.get_stats())
    if job and job.error:
        raise job.error
    store, reason = job and job.plan.store, stats.get("finish_reason")
    is_at_rest = reason in ("finished", "closespider_pagecount")
    if job and job.plan.storage and isinstance(store, CatalogStore) and is_at_rest:
        # The reading commands would do this too, but then the first of them would be slow.
        for signum in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signum, signal.default_int_handler)
        derived.refresh_storage(job.plan.storage)
    if any(name.startswith("feedexport/failed_count") for name in stats):
        hint = " `export` has all the records." if isinstance(store, CatalogStore) else ""
        raise CrawlerError(f"The feed could not be written.{hint}")
    if isinstance(store, CatalogStore) and (whole := store.stats):
        if whole.finished and _is_an_outage(whole):
            raise CrawlerError(
                f"So much looked lost that {whole.unconfirmed:,} records may be out of date. "
                "Run the same command later to ask again."
            )
        return CrawlSummary(whole.finished, whole.every_outcome(), whole.every_change(), stats)
    outcomes = {each.value: stats.get(f"frontier/{each}", 0) for each in Outcome}
    return CrawlSummary(reason == "finished", outcomes, {}, stats)


def _is_an_outage(stats: JobStats) -> bool:
    """A few odd pages among many are like a few failed ones, which the summary counts."""
    read = max(stats.outcomes[Outcome.OK] - stats.reused, 0)
    return stats.unconfirmed > read or stats.unconfirmed >= max(MANY_UNCONFIRMED, read / 10)
