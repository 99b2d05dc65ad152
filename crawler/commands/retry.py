"""`retry`: queue failed URLs again."""

import argparse

from crawler.command import CatalogCommand
from crawler.errors import BadUsage
from crawler.storage import Storage


class Command(CatalogCommand):
    def short_desc(self) -> str:
        return "Queue every failed URL again, for its crawl's next run"

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.frontier.passes import requeue_failed

        if args:
            raise BadUsage(f"retry takes no arguments, but got {args[0]!r}.")
        total = 0
        with storage.existing_catalog() as catalog:
            for location, frontier in storage.frontiers(catalog):
                with frontier:
                    if count := requeue_failed(frontier, catalog):
                        print(f"{location}: {count:,} queued again")
                total += count
        print("Run the same crawl command to fetch them." if total else "Nothing has failed.")
