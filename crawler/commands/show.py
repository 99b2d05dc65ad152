"""`show`: one repository or listed link."""

import argparse
from dataclasses import asdict

from crawler.cli.search_command import DiscoveryCommand, open_catalog, print_json
from crawler.storage import Storage


class Command(DiscoveryCommand):
    """Prints `Catalog.show`."""

    def syntax(self) -> str:
        return "REPO|URL [--json]"

    def short_desc(self) -> str:
        return (
            "Show a project's or link's facts, lists, score and alternatives, or why it is missing"
        )

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        name = self.only_argument(args)
        with open_catalog(storage) as catalog:
            shown = asdict(catalog.show(name))
        if opts.json:
            print_json([shown])
        else:
            from crawler.cli.print_repository import print_repository

            print_repository(shown)
