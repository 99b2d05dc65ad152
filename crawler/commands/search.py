"""`search`: full-text search, blended with quality."""

import argparse

from crawler.cli.search_command import RankingCommand, open_current
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.text import clean


class Command(RankingCommand):
    def syntax(self) -> str:
        return "WORDS [options]"

    def short_desc(self) -> str:
        return "Search the catalog's projects, lists and pages"

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.search.search import search

        if not args:
            raise BadUsage("Give some words to search for.")
        filters, limit = self.filters(opts), self.limit(opts)
        with open_current(storage) as db:
            self.print_rows(search(db, clean(" ".join(args)), filters, limit), opts)
