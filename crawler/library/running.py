"""Runs one crawl in this process, and raises what went wrong with it."""

import gc
import signal
from typing import Any

from scrapy.crawler import Crawler, CrawlerProcessBase

from crawler.errors import CrawlerError
from crawler.extensions.job import Job
from crawler.search import derived


def run_crawl(process: CrawlerProcessBase, crawler: Crawler, arguments: dict[str, Any]) -> None:
    crawling: Any = process.crawl(crawler, **arguments)
    # What is imported by now lives to the end, and needs no collector going over it.
    gc.freeze()
    gc.set_threshold(20_000)
    process.start()
    if crawling.done() and not crawling.cancelled() and crawling.exception():
        raise crawling.exception()
    stats = crawler.stats.get_stats()
    if not (job := crawler.get_extension(Job)):
        return
    if job.error:
        raise job.error
    if stats.get("finish_reason") in ("finished", "closespider_pagecount"):
        # The reading commands would do this too, but then the first of them would be slow.
        for signum in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signum, signal.default_int_handler)
        derived.refresh_storage(job.storage)
    if any(name.startswith("feedexport/failed_count") for name in stats):
        raise CrawlerError("The feed could not be written. `export` has all the records.")
