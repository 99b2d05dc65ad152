"""`report`: the last pass and the best of the catalog, as one HTML page."""

import argparse

from crawler.cli.command import CatalogCommand
from crawler.cli.options import add_output_option, open_current, refuse_arguments
from crawler.storage import Storage
from crawler.storage.files import OutputFile
from crawler.terminal import notify


class Command(CatalogCommand):
    """Brings the ranks up to date, and writes the report."""

    def syntax(self) -> str:
        return "[-o FILE]"

    def short_desc(self) -> str:
        return "Write one self-contained HTML page about the crawl and what it found"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_output_option(parser, "", "report.html")

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.web.report import render_report

        refuse_arguments(args, "report", "Name its file with -o FILE.")
        target = OutputFile(opts.output)
        target.suffix_among((".html", ".htm"))
        with open_current(storage) as db, target.open() as out:
            out.write(render_report(storage, db).encode())
        if not target.is_stream:
            notify(f"Wrote {target.name}")
