"""Scrapy's `parse`, kept away from jobs and the catalog."""

import argparse
import warnings

from scrapy.commands import parse
from scrapy.exceptions import ScrapyDeprecationWarning

from crawler.cli.command import Jobless
from crawler.urls import host_of


class Command(Jobless, parse.Command):
    """With no `--spider`, chooses ours by the URL's host."""

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        # Scrapy's own wrapper round a callback draws this warning.
        warnings.filterwarnings("ignore", ".* returned a Deferred", ScrapyDeprecationWarning)
        if args and not opts.spider:
            on_github = host_of(args[0]) in ("github.com", host_of(self.settings["GITHUB_URL"]))
            opts.spider = "awesome_lists" if on_github else "site"
