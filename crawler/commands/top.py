"""`top`: the best projects or lists."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from crawler.cli.command import CatalogCommand
from crawler.cli.options import (
    add_ranking_options,
    filter_arguments,
    open_catalog,
    refuse_arguments,
    whole_number,
)
from crawler.cli.search import print_hits
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.terminal import command_for, notify

if TYPE_CHECKING:
    from crawler.library.catalog import RankedKind
    from crawler.library.records import Hit


class Command(CatalogCommand):
    """Prints `Catalog.top`, `novel` or `rising`."""

    def syntax(self) -> str:
        return "[--lists | --all] [--novel | --rising] [options]"

    def short_desc(self) -> str:
        return "Rank the catalog's projects or lists"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_ranking_options(parser)
        parser.add_argument("--lists", action="store_true", help="rank lists, not projects")
        parser.add_argument("--all", action="store_true", help="rank entries outside GitHub too")
        parser.add_argument(
            "--novel", action="store_true", help="favour the newly listed that are likely to grow"
        )
        parser.add_argument(
            "--rising", action="store_true", help="rank by the lists and stars gained in 30 days"
        )

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        search = command_for(self.settings, "search WORDS")
        refuse_arguments(args, "top", f"For words, use: {search}")
        if opts.lists and opts.all:
            raise BadUsage("Choose one of --lists and --all.")
        if opts.novel and opts.rising:
            raise BadUsage("Choose one of --novel and --rising.")
        kind: RankedKind = "project"
        if opts.lists or opts.all:
            kind = "list" if opts.lists else "all"
        filters = filter_arguments(opts)
        limit = whole_number(opts.limit, "--limit", 1)
        with open_catalog(storage) as catalog:
            hits: Sequence[Hit]
            if opts.novel:
                hits = catalog.novel(kind, limit=limit, **filters)
            elif opts.rising:
                hits = catalog.rising(kind, limit=limit, **filters)
            else:
                hits = catalog.top(kind, limit=limit, **filters)
            if (opts.novel or opts.rising) and not catalog.totals().histories:
                notify(
                    "This ranking goes by when lists added their entries, and no list's history"
                    f" has been read. For that, run: {command_for(self.settings, 'history')}"
                )
            if opts.rising and not hits:
                notify("Nothing has risen in the last 30 days. For stars, it takes two crawls.")
            else:
                print_hits(catalog, hits, opts)
            if opts.novel and hits and not opts.json:
                notify(
                    "Novelty is a guess at growth, and growth is not quality."
                    " Eight or nine picks in ten won't double their stars in a year."
                )
