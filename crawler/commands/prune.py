"""`prune`: delete the pages that no job reaches any more."""

import argparse

from crawler.cli.command import CatalogCommand
from crawler.storage import Storage
from crawler.terminal import notify
from crawler.text import clean, counted


class Command(CatalogCommand):
    """Deletes jobs and pages, or only prints the pages' URLs."""

    def syntax(self) -> str:
        return "[JOB...] [--dry-run]"

    def short_desc(self) -> str:
        return "Delete the named jobs, and the pages of sites that no other job reaches"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--dry-run", action="store_true", help="print the pages' URLs, and delete nothing"
        )

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.catalog.prune import prune
        from crawler.storage.raw import open_raw_store

        jobs = set(args)
        pages = prune(storage, open_raw_store(self.settings), jobs, dry_run=opts.dry_run)
        if opts.dry_run:
            for url in pages:
                print(clean(url))
        verb = "Would delete" if opts.dry_run else "Deleted"
        notify(f"{verb} {counted(len(jobs), 'job')} and {counted(len(pages), 'page')}.")
