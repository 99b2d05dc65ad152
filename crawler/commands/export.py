"""`export`: the catalog as a file."""

import argparse

from crawler.cli.command import CatalogCommand
from crawler.cli.options import add_output_option
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.terminal import notify


class Command(CatalogCommand):
    """Hands its one argument to `crawler.export.export`."""

    def syntax(self) -> str:
        return "recommended|repos|links|pages|documents|outcomes|graph|sitemap|warc [options]"

    def short_desc(self) -> str:
        return "Write the catalog's records, Markdown documents, graph, sitemap or raw pages"

    def long_desc(self) -> str:
        return (
            f"{self.short_desc()}. Records and documents can be .jsonl (the default), .json, .csv "
            "or .parquet, and -o FOLDER/ writes a .md file for each document. "
            "The graph is GraphML, and the raw pages are WARC."
        )

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_output_option(parser, ", in the format of its suffix", None)
        parser.add_argument(
            "--since",
            metavar="WHEN",
            help="only the documents that came, went or changed since 12h, 7d or a date",
        )
        parser.add_argument("--under", metavar="URL", help="only the documents at or below URL")

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.export import export

        if len(args) != 1:
            raise BadUsage(f"Say what to export: {self.syntax()}")
        export(args[0], opts.output, self.settings, notify, since=opts.since, under=opts.under)
