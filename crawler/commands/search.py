"""`search`: find projects, lists, links and pages."""

import argparse

from crawler.cli.command import CatalogCommand
from crawler.cli.search import add_search_options, search
from crawler.storage import Storage


class Command(CatalogCommand):
    """Offers `crawler.cli.search` to Scrapy's command line."""

    def syntax(self) -> str:
        return "WORDS [options]"

    def short_desc(self) -> str:
        return "Search what the lists recommend, and the pages of crawled sites"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_search_options(parser)

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        search(storage, args, opts)
