"""`search`: by words and by meaning, blended with quality."""

import argparse

from crawler.cli.search_command import RankingCommand, open_catalog
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.terminal import notify


class Command(RankingCommand):
    """Prints `Catalog.search`, and says how it read the words."""

    def syntax(self) -> str:
        return "WORDS [options]"

    def short_desc(self) -> str:
        return "Search what the lists recommend, and the pages of crawled sites"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--words-only", action="store_true", help="don't use the vectors that embed made"
        )

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        if not args:
            raise BadUsage("Give some words to search for.")
        filters, limit = self.filters(opts), self.limit(opts)
        with open_catalog(storage) as catalog:
            hits = catalog.search(
                " ".join(args), limit=limit, by_meaning=not opts.words_only, **filters
            )
        if hits and hits.corrected:
            notify(f"Showing results for {hits.corrected}")
        if hits and hits.alternative_to:
            notify(f"Showing alternatives to {hits.alternative_to}")
        self.print_hits(hits, opts)
