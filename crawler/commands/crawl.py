"""Scrapy's `crawl`, with an exit code that can be trusted."""

import argparse
import gc
import logging
import shlex
from importlib import import_module

from scrapy.commands import crawl

from crawler.cli.command import CheckedCommand
from crawler.cli.options import plain_errors
from crawler.config.checks import check_components
from crawler.errors import BadUsage, CrawlerError
from crawler.terminal import log_to_file, program
from crawler.urls.github import repo_name


class Command(CheckedCommand, crawl.Command):
    """Exits with 1 for a crawl that failed, and 2 for bad usage."""

    def short_desc(self) -> str:
        return "Crawl the awesome lists, or any site. Run it again to resume or refresh."

    def long_desc(self) -> str:
        return (
            "Run a spider. The same command resumes a stopped crawl, and refreshes a finished one. "
            "awesome_lists takes -a seeds=OWNER/REPO,... and seeds_file, search, follow and "
            "source. "
            "site takes -a seeds=URL,... and seeds_file, domains, include, exclude, record, "
            "dont_record, filters and render."
        )

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        # Imports make no garbage, and looking for it in them is a tenth of a short crawl. Users'
        # code must load later, since the files of what is frozen are never flushed.
        gc.set_threshold(20_000)
        # This one inspects the stack as it loads, which is slow deep inside other imports.
        import_module("scrapy.core.downloader.contextfactory")
        import_module("crawler.library.crawling")
        gc.freeze()
        super().process_options(args, opts)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        with plain_errors():
            try:
                self._crawl(args, opts)
            except CrawlerError as error:
                log_to_file(logging.ERROR, f"Error: {error}")
                raise

    def _crawl(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.library.crawling import crawler_for, run_crawl

        process = self.crawler_process
        assert process
        check_components(self.settings)
        spider = " ".join(args)
        if spider not in process.spider_loader.list():
            _refuse_loose_seeds(args)
        run_crawl(process, crawler_for(process, spider), opts.spargs)


def _refuse_loose_seeds(args: list[str]) -> None:
    """Show how to write seeds that were given without `-a seeds=`."""
    seeds = [arg.removeprefix("seeds=") for arg in args if "/" in arg or "." in arg]
    if not seeds:
        return
    if "awesome_lists" in args or ("site" not in args and repo_name(seeds[0])):
        spider = "awesome_lists"
    else:
        spider = "site"
    argument = shlex.quote(f"seeds={','.join(seeds)}")
    raise BadUsage(f"Seeds are an argument of the spider: {program()} crawl {spider} -a {argument}")
