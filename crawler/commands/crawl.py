"""Scrapy's `crawl`, with an exit code that can be trusted."""

import argparse
import gc
import logging
import signal
from typing import Any

from scrapy.commands import crawl
from scrapy.crawler import Crawler

from crawler.command import plain_errors
from crawler.errors import BadUsage, CrawlerError
from crawler.printing.notices import log_to_file


class Command(crawl.Command):
    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        for pair in (*opts.spargs, *opts.set):
            if "=" not in pair:
                with plain_errors(self):
                    raise BadUsage(f"{pair!r} must be NAME=VALUE.")
                raise SystemExit(self.exitcode)
        super().process_options(args, opts)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        with plain_errors(self):
            try:
                self._finish(self._crawl(args, opts))
            except CrawlerError as error:
                log_to_file(self.settings, logging.ERROR, f"Error: {error}")
                raise

    def _crawl(self, args: list[str], opts: argparse.Namespace) -> Crawler:
        process = self.crawler_process
        assert process
        names = sorted(process.spider_loader.list())
        if len(args) != 1 or args[0] not in names:
            problem = f"Can't crawl {' '.join(args)!r}. " if args else ""
            raise BadUsage(f"{problem}Name one spider: {' or '.join(names)}.")
        crawler = self._create_crawler(args[0])
        crawling: Any = process.crawl(crawler, **opts.spargs)
        # What is imported by now lives to the end, and needs no collector going over it.
        gc.freeze()
        gc.set_threshold(20_000)
        process.start()
        if crawling.done() and not crawling.cancelled() and crawling.exception():
            raise crawling.exception()
        return crawler

    def _finish(self, crawler: Crawler) -> None:
        from crawler.catalog import derived
        from crawler.extensions.job import Job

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
