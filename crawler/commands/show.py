"""`show`: one repository."""

import argparse

from crawler.cli.search_command import DiscoveryCommand, open_current, print_json
from crawler.storage import Storage


class Command(DiscoveryCommand):
    def syntax(self) -> str:
        return "REPO [--json]"

    def short_desc(self) -> str:
        return "Show a repository's facts, lists, score and neighbours, or why it is missing"

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.search.show import show

        name = self.only_argument(args)
        with open_current(storage) as db:
            shown = show(storage, db, name)
        if opts.json:
            print_json([shown])
        else:
            from crawler.cli.print_repository import print_repository

            print_repository(shown)
