"""`reparse`: read the stored raw pages again."""

import argparse
import asyncio
import sys
from contextlib import closing
from itertools import islice

from crawler.command import CatalogCommand
from crawler.errors import BadUsage, CrawlerError
from crawler.storage import Storage
from crawler.text import clean


class Command(CatalogCommand):
    def short_desc(self) -> str:
        return "Rebuild the records from the stored raw pages, with no request"

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler import options
        from crawler.catalog import derived
        from crawler.frontier.passes import mark_mended
        from crawler.raw import open_raw_store
        from crawler.reparse import reparse
        from crawler.workers.reader import Reader

        if args:
            raise BadUsage(f"reparse takes no arguments, but got {args[0]!r}.")
        options.check_settings(self.settings)
        raw = open_raw_store(self.settings)
        with storage.existing_catalog() as catalog, asyncio.Runner() as runner:
            reader = Reader.from_settings(self.settings)
            with closing(reader.pool):
                report = runner.run(reparse(catalog, raw, reader))
            for _, frontier in storage.frontiers(catalog):
                with frontier:
                    mark_mended(frontier, report.mended)
            derived.refresh(catalog)
        print(
            f"Read {report.pages:,} pages again; {len(report.mended):,} of them had failed before."
        )
        for key, problem in islice(report.problems.items(), 10):
            print(clean(f"{key}: {problem}"), file=sys.stderr)
        if report.problems:
            raise CrawlerError(
                f"{len(report.problems):,} pages could not be read. Their records are unchanged."
            )
