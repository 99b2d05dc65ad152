"""`reparse`: read the stored raw pages again."""

import argparse
import asyncio
from contextlib import closing
from itertools import islice

from crawler.cli.command import CatalogCommand
from crawler.cli.options import refuse_arguments
from crawler.errors import CrawlerError
from crawler.storage import Storage
from crawler.terminal import notify, progress_bar


class Command(CatalogCommand):
    """Rebuilds the records, and exits with 1 if any page could not be read."""

    def short_desc(self) -> str:
        return "Rebuild the records from the stored raw pages, with no request"

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.catalog.documents import document_rules, note_documents
        from crawler.catalog.writer import CatalogWriter
        from crawler.parsing.parser import Parser
        from crawler.parsing.reparse import mark_mended, reparse
        from crawler.search import derived
        from crawler.storage.raw import open_raw_store

        refuse_arguments(args, "reparse")
        raw = open_raw_store(self.settings)
        with storage.existing_catalog() as catalog, asyncio.Runner() as runner:
            reader = Parser.from_settings(self.settings)
            with closing(reader.pool):
                report = runner.run(reparse(catalog, raw, reader))
            for _, frontier in storage.frontiers(catalog):
                with frontier:
                    mark_mended(frontier, report.mended)
            if report.mended:
                # Their raw pages have replaced those of the last pass.
                writer = CatalogWriter(catalog, raw, owner="reparse", pass_id=None)
                with progress_bar("Looking for changes") as progress:
                    note_documents(writer, catalog, raw, document_rules(self.settings), progress)
            derived.refresh(catalog)
        print(
            f"Read {report.pages:,} pages again; {len(report.mended):,} of them had failed before."
        )
        if report.kept_extras:
            names = ", ".join(sorted(report.absent_processors)) or "the crawl's processors"
            notify(
                f"{report.kept_extras:,} pages keep the `extra` that they had, "
                f"since PAGE_PROCESSORS lacks {names}."
            )
        for key, problem in islice(report.problems.items(), 10):
            notify(f"{key}: {problem}")
        if report.problems:
            raise CrawlerError(
                f"{len(report.problems):,} pages could not be read. Their records are unchanged."
            )
