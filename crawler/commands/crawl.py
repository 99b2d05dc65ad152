"""Scrapy's `crawl`, with an exit code that can be trusted."""

import argparse
import logging

from scrapy.commands import crawl

from crawler.cli.command import plain_errors
from crawler.errors import BadUsage, CrawlerError
from crawler.terminal.notices import log_to_file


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
                self._crawl(args, opts)
            except CrawlerError as error:
                log_to_file(self.settings, logging.ERROR, f"Error: {error}")
                raise

    def _crawl(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.library.running import run_crawl

        process = self.crawler_process
        assert process
        names = sorted(process.spider_loader.list())
        if len(args) != 1 or args[0] not in names:
            problem = f"Can't crawl {' '.join(args)!r}. " if args else ""
            raise BadUsage(f"{problem}Name one spider: {' or '.join(names)}.")
        run_crawl(process, self._create_crawler(args[0]), opts.spargs)
