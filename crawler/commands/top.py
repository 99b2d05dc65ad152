"""`top`: the best projects or lists."""

import argparse

from crawler.cli.command import refuse_arguments
from crawler.cli.search_command import RankingCommand, open_current
from crawler.storage import Storage
from crawler.terminal.notices import program


class Command(RankingCommand):
    def syntax(self) -> str:
        return "[--lists] [--novel] [options]"

    def short_desc(self) -> str:
        return "Rank the catalog's projects or lists"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--lists", action="store_true", help="rank lists, not projects")
        parser.add_argument(
            "--novel", action="store_true", help="favour the young, newly listed or little known"
        )

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.search.top import novel, top

        refuse_arguments(args, "top", f"For words, use: {program()} search WORDS")
        rank, kind = novel if opts.novel else top, "list" if opts.lists else "project"
        filters, limit = self.filters(opts), self.limit(opts)
        with open_current(storage) as db:
            self.print_rows(rank(db, kind, filters, limit), opts)
