"""`migrate`: move a crawl from SQLite to PostgreSQL."""

import argparse

from crawler.cli.command import CatalogCommand
from crawler.cli.options import refuse_arguments
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.text import counted


class Command(CatalogCommand):
    """Copies into an empty database, and leaves DATA_DIR as it is."""

    def syntax(self) -> str:
        return "-s DATABASE_URL=postgresql://..."

    def short_desc(self) -> str:
        return "Copy the catalog and jobs in DATA_DIR to the PostgreSQL database at DATABASE_URL"

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.catalog.copying import migrate

        refuse_arguments(args, "migrate")
        if not storage.database_url:
            raise BadUsage("migrate needs -s DATABASE_URL=postgresql://...")
        jobs = migrate(Storage(storage.data_dir), storage)
        print(f"Copied the catalog and {counted(jobs, 'job')}. {storage.data_dir} is unchanged.")
