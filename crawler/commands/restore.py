"""`restore`: load the file that `backup` wrote."""

import argparse
from pathlib import Path

from crawler.cli.command import CatalogCommand
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.terminal import notify
from crawler.text import counted


class Command(CatalogCommand):
    """Restores a backup, and builds its search index."""

    def syntax(self) -> str:
        return "FILE [--replace]"

    def short_desc(self) -> str:
        return "Load a backup into DATA_DIR, or into the database at DATABASE_URL"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--replace", action="store_true", help="overwrite a catalog that is not empty"
        )

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.catalog.restore import restore
        from crawler.search.derived import current_catalog
        from crawler.storage.raw import open_raw_store

        if len(args) != 1:
            raise BadUsage("restore takes one file, as `backup` wrote it.")
        raw = open_raw_store(self.settings)
        summary = restore(Path(args[0]), storage, raw, may_replace=opts.replace)
        manifest = summary.manifest
        notify(
            f"Restored the catalog of {manifest.made_at!s:.20}, made by release "
            f"{manifest.release!s:.20}, with {counted(summary.pages, 'raw page')}."
        )
        if summary.missing_pages:
            notify(
                f"It lacks {counted(summary.missing_pages, 'raw page')}, which only exports of "
                "documents and `reparse` need. A crawl with -s DELTAFETCH_RESET=True fetches them."
            )
        # The first search would do this too, but then it would be slow.
        with current_catalog(storage, notify):
            pass
