"""`browse`: the catalog in Datasette."""

import argparse

from crawler.cli.command import CatalogCommand
from crawler.cli.options import open_current, refuse_arguments, whole_number
from crawler.errors import BadUsage, needs_extra
from crawler.storage import Storage
from crawler.storage.sqlite import SQLite


class Command(CatalogCommand):
    """Runs until interrupted. Needs the `browse` extra and a SQLite catalog."""

    def syntax(self) -> str:
        return "[--port N]"

    def short_desc(self) -> str:
        return "Explore the catalog in a browser, read-only, with Datasette"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-p", "--port", metavar="N", default="8001", help="0 picks a free one (default: 8001)"
        )

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        refuse_arguments(args, "browse")
        if storage.database_url:
            raise BadUsage("browse needs a SQLite catalog; Datasette can't read PostgreSQL.")
        port = whole_number(opts.port, "--port", 0, 65535)
        with needs_extra("browse", "browse"):
            from crawler.web.browse import serve

        with open_current(storage) as db:
            assert isinstance(db, SQLite)
            serve(db.path, port)
