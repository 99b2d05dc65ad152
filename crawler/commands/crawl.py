"""Scrapy's `crawl`, with an exit code that can be trusted."""

import argparse
import logging

from scrapy.commands import crawl

from crawler.cli.command import CheckedCommand, plain_errors
from crawler.cli.start import import_for_good
from crawler.config.checks import check_components
from crawler.errors import CrawlerError
from crawler.terminal import log_to_file

ALWAYS_NEEDED = (
    "scrapy.core.downloader",
    "scrapy.core.downloader.handlers.http11",
    "crawler.library.running",
    "crawler.spiders.awesome_lists",
    "crawler.spiders.site",
)


class Command(CheckedCommand, crawl.Command):
    """Exits with 1 for a crawl that failed, and 2 for bad usage."""

    def long_desc(self) -> str:
        return (
            "Run a spider. The same command resumes a stopped crawl, and refreshes a finished one. "
            "awesome_lists takes -a seeds=OWNER/REPO,... and seeds_file, follow and source. "
            "site takes -a seeds=URL,... and seeds_file, domains, include, exclude, record, "
            "dont_record, filters and render."
        )

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        import_for_good(*ALWAYS_NEEDED)
        super().process_options(args, opts)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        with plain_errors(self):
            try:
                self._crawl(args, opts)
            except CrawlerError as error:
                log_to_file(logging.ERROR, f"Error: {error}")
                raise

    def _crawl(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.library.running import crawler_for, run_crawl

        process = self.crawler_process
        assert process
        check_components(self.settings)
        run_crawl(process, crawler_for(process, " ".join(args)), opts.spargs)
