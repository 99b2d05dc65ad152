"""`search`: find projects, lists, links and pages."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from crawler.cli.search_command import RankingCommand, filter_arguments, open_catalog
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.terminal import notify
from crawler.text import counted

if TYPE_CHECKING:
    from crawler.library.records import SearchResults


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
        parser.add_argument("--as-typed", action="store_true", help="take no word for a slip")

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        if not args:
            raise BadUsage("Give some words to search for.")
        filters = filter_arguments(opts)
        limit = self.limit(opts)
        with open_catalog(storage) as catalog:
            hits = catalog.search(
                " ".join(args),
                limit=limit,
                by_meaning=not opts.words_only,
                as_typed=opts.as_typed,
                **filters,
            )
            for note in _notes(hits):
                notify(note)
            for drop in catalog.dropped_from(hits.alternative_to) if hits.alternative_to else ():
                reason = f': "{drop.note}"' if drop.note else ""
                notify(f"{drop.repo} dropped it on {drop.at[:10]}{reason}")
            self.print_hits(catalog, hits, opts)
        if hits and not opts.json:
            notify(f"{len(hits):,} of {counted(hits.total, 'result')}.")


def _notes(hits: "SearchResults") -> Iterator[str]:
    if hits.corrected:
        yield f"Showing results for {hits.corrected}"
    if hits.other_reading:
        yield f"Or did you mean: --as-typed {hits.other_reading}"
    if hits and hits.alternative_to:
        yield f"Showing alternatives to {hits.alternative_to}"
    if hits.unmatched and (hits or hits.alternative_to):
        yield f"The catalog has nothing for: {', '.join(hits.unmatched)}"
