"""`show`: one repository or listed link."""

import argparse
from dataclasses import asdict

from crawler.cli.command import CatalogCommand
from crawler.cli.options import add_json_option, open_catalog, print_json
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.text import clean


class Command(CatalogCommand):
    """Prints `Catalog.show`."""

    def syntax(self) -> str:
        return "REPO|URL [--json]"

    def short_desc(self) -> str:
        return (
            "Show a project's or link's facts, lists, score and alternatives, or why it is missing"
        )

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_json_option(parser)

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) != 1:
            raise BadUsage("Name one repository, as OWNER/REPO or its URL.")
        with open_catalog(storage) as catalog:
            shown = asdict(catalog.show(clean(args[0])))
        if opts.json:
            print_json([shown])
        else:
            from crawler.cli.print_search import print_repository

            print_repository(shown)
