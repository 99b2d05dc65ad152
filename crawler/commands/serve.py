"""`serve`: the catalog as a site, with feeds and a JSON API."""

import argparse
from pathlib import Path

from crawler.cli.command import CatalogCommand
from crawler.cli.options import open_current, refuse_arguments, whole_number
from crawler.errors import needs_extra
from crawler.storage import Storage


class Command(CatalogCommand):
    """Runs until interrupted. Needs the `serve` extra."""

    def syntax(self) -> str:
        return "[--port N] [--host H]"

    def short_desc(self) -> str:
        return "Serve the catalog as a read-only site, with feeds and a JSON API"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add = parser.add_argument
        add("-p", "--port", metavar="N", default="8000", help="0 picks a free one (default: 8000)")
        add(
            "--host",
            metavar="H",
            default="127.0.0.1",
            help="0.0.0.0 lets other machines in, with no login (default: 127.0.0.1)",
        )

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        refuse_arguments(args, "serve", "Give a port with --port N.")
        port = whole_number(opts.port, "--port", 0, 65535)
        with needs_extra("serve", "serve"):
            from crawler.web.serve.app import serve

        with open_current(storage) as db:
            if db.dialect == "sqlite":
                # A catalog that can't be written is indexed in a temporary copy.
                storage = Storage(Path(db.name).parent)
                db.close()
            serve(storage, opts.host, port)
