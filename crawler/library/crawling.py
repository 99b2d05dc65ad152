"""Runs a crawl, in this process or for `crawler.crawl` in a fork, and raises what went wrong."""

import asyncio
import gc
import multiprocessing
import os
import signal
import traceback
from asyncio import Task
from collections.abc import Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, cast

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess, Crawler, CrawlerProcessBase
from scrapy.settings import Settings
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawler.catalog.stats import JobStats
from crawler.catalog.store import CatalogStore
from crawler.config.checks import check_paths
from crawler.config.values import check_values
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


def crawl(
    spider: str | type[Spider], *, settings: Mapping[str, Any] | None = None, **arguments: Any
) -> CrawlSummary:
    """Run a spider until it finishes or pauses, as `scrapy crawl` does with `-s` and `-a`.

    Raises `CrawlerError` where the command would exit with 1 or 2. Each crawl runs in a forked
    process, since Scrapy's reactor can start only once, so this can be called again and again.
    """
    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_crawl_in_child, args=(spider, settings or {}, arguments, theirs)
    )
    child.start()
    theirs.close()
    try:
        ended = ours.recv()
    except EOFError:
        child.join()
        raise CrawlerError(f"The crawl's process died (exit status {child.exitcode}).") from None
    except BaseException:
        child.terminate()
        raise
    finally:
        ours.close()
        child.join()
    if isinstance(ended, CrawlerError):
        raise ended
    return cast(CrawlSummary, ended)


def _crawl_in_child(
    spider: str | type[Spider],
    given_settings: Mapping[str, Any],
    arguments: dict[str, Any],
    parent: Connection,
) -> None:
    """Run the crawl, and send its summary or its error to the parent."""
    try:
        settings = Settings()
        module = os.environ.get("SCRAPY_SETTINGS_MODULE") or "crawler.settings"
        settings.setmodule(module, priority="project")
        settings.setdict(dict(given_settings), priority="cmdline")
        check_values(settings)
        check_paths(settings)
        # The caller's loop may be running, as in a notebook.
        asyncio.set_event_loop_policy(None)
        process = AsyncCrawlerProcess(settings)
        parent.send(run_crawl(process, crawler_for(process, spider), arguments))
    except CrawlerError as error:
        parent.send(error)
    except Exception as error:
        traceback.print_exc()
        parent.send(CrawlerError(f"The crawl stopped on an unexpected error: {error!r}"))


def crawler_for(process: CrawlerProcessBase, spider: str | type[Spider]) -> Crawler:
    """Make a crawler for a spider, or raise BadUsage with the names that there are."""
    names = sorted(process.spider_loader.list())
    if isinstance(spider, str) and spider not in names:
        problem = f"Can't crawl {spider!r}. " if spider else ""
        raise BadUsage(f"{problem}Name one spider: {' or '.join(names)}.")
    return process.create_crawler(spider)


def run_crawl(
    process: CrawlerProcessBase, crawler: Crawler, arguments: dict[str, Any]
) -> CrawlSummary:
    """Run a crawl in this process, index what it stored, and raise if it lost anything."""
    _run_to_end(process, crawler, arguments)
    job = crawler.get_extension(Job)
    if job and job.error:
        raise job.error
    stats = dict(crawler.stats.get_stats())
    reason = stats.get("finish_reason")
    has_failed_feed = any(name.startswith("feedexport/failed_count") for name in stats)
    if not (job and job.plan.storage and isinstance(job.plan.store, CatalogStore)):
        if has_failed_feed:
            raise CrawlerError("The feed could not be written.")
        return _summary_of_run(stats)

    if reason in ("finished", "closespider_pagecount"):
        # `serve` never indexes, and the first of the other reading commands would be slow.
        for signum in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signum, signal.default_int_handler)
        derived.refresh_storage(job.plan.storage)
    if has_failed_feed:
        raise CrawlerError("The feed could not be written. `export` has all the records.")
    whole = job.plan.store.stats
    if not whole:
        return _summary_of_run(stats)
    if whole.finished and _is_an_outage(whole):
        raise CrawlerError(
            f"So much looked lost that {whole.unconfirmed:,} records may be out of date. "
            "Run the same command later to ask again."
        )
    return CrawlSummary(whole.finished, whole.every_outcome(), whole.every_change(), stats)


def _run_to_end(process: CrawlerProcessBase, crawler: Crawler, arguments: dict[str, Any]) -> None:
    """Run the reactor, and raise the crawl's error, which Scrapy would only log."""
    failures: list[Failure] = []
    crawling = process.crawl(crawler, **arguments)
    if isinstance(crawling, Deferred):
        crawling.addErrback(failures.append)
    # At Python's default of 700, collecting takes a tenth of a crawl's time.
    gc.set_threshold(20_000)
    process.start()
    # A file that users' code left open is flushed at exit only if a collection has seen it.
    gc.collect(generation=0)
    if failures:
        failures[0].raiseException()
    if isinstance(crawling, Task) and crawling.done() and not crawling.cancelled():
        crawling.result()


def _summary_of_run(stats: dict[str, Any]) -> CrawlSummary:
    outcomes = {each.value: stats.get(f"frontier/{each}", 0) for each in Outcome}
    return CrawlSummary(stats.get("finish_reason") == "finished", outcomes, {}, stats)


def _is_an_outage(stats: JobStats) -> bool:
    """Whether the unconfirmed losses are more than a few odd pages among many."""
    read = max(stats.outcomes[Outcome.OK] - stats.reused, 0)
    return stats.unconfirmed > read or stats.unconfirmed >= max(MANY_UNCONFIRMED, read / 10)
