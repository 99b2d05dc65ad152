"""`backup`: write the catalog to one file."""

import argparse
from pathlib import Path

from crawler.cli.command import CatalogCommand
from crawler.errors import BadUsage, CrawlerError
from crawler.storage import Storage
from crawler.storage.files import OutputFile
from crawler.terminal import notify
from crawler.text import counted

DATABASE_FILES = ("catalog.db", "frontier.db", "hosts.db")


class Command(CatalogCommand):
    """Writes a backup, and exits with 1 if it lacks a raw page that was asked for."""

    def syntax(self) -> str:
        return "FILE [--pages]"

    def short_desc(self) -> str:
        return "Write the catalog to one file, even while a crawl runs"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--pages", action="store_true", help="include the raw pages")

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.catalog.backup import write_backup
        from crawler.storage.raw import open_raw_store

        if len(args) != 1:
            raise BadUsage("backup takes one file, such as catalog.zip.")
        path = Path(args[0]).resolve()
        if path.exists() and path.name.removesuffix("-wal") in DATABASE_FILES:
            raise BadUsage(f"{args[0]} is a crawl's own database. Name another file.")
        target = OutputFile(args[0])
        raw = open_raw_store(self.settings) if opts.pages else None
        with target.open() as out:
            summary = write_backup(storage, out, raw)
        pages = counted(summary.pages, "raw page") if raw else "no raw pages"
        notify(f"Wrote {target.name}: the catalog as of {summary.manifest.made_at}, with {pages}.")
        if summary.missing_pages:
            raise CrawlerError(
                f"It lacks {counted(summary.missing_pages, 'raw page')}, missing or damaged. "
                "`reparse` has the next crawl fetch them."
            )
