"""Scrapy's `crawl`, with an exit code that can be trusted."""

import argparse
import logging

from scrapy.commands import crawl

from crawler.cli.command import CheckedCommand, plain_errors
from crawler.config.checks import check_components
from crawler.errors import BadUsage, CrawlerError
from crawler.terminal.notices import log_to_file


class Command(CheckedCommand, crawl.Command):
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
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
        check_components(self.settings)
        run_crawl(process, process.create_crawler(args[0]), opts.spargs)
