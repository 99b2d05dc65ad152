"""`mcp`: the catalog as an MCP server on standard input and output."""

import argparse

from crawler.cli.command import CatalogCommand
from crawler.cli.options import refuse_arguments
from crawler.errors import needs_extra
from crawler.storage import Storage
from crawler.terminal import notify


class Command(CatalogCommand):
    """Runs until its client hangs up. Needs the `mcp` extra."""

    def short_desc(self) -> str:
        return "Give an assistant the catalog, as an MCP server on standard input and output"

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.library.catalog import Catalog

        refuse_arguments(args, "mcp")
        with needs_extra("mcp", "mcp"):
            from crawler.web.mcp import build_server

        # A wrong DATA_DIR is told now, and not at the first question.
        storage.existing_catalog().close()
        settings = self.settings.copy_to_dict()
        with Catalog(
            storage.data_dir, storage.database_url, settings=settings, notify=notify
        ) as catalog:
            build_server(catalog).run()
