"""`embed`: the vectors that let `search` go by meaning."""

import argparse

from crawler.cli.command import CatalogCommand
from crawler.cli.options import open_catalog, refuse_arguments
from crawler.storage import Storage
from crawler.terminal import notify, progress_bar
from crawler.text import counted


class Command(CatalogCommand):
    """Can be stopped, and goes on from there. Needs the `semantic` extra."""

    def syntax(self) -> str:
        return "[--model NAME_OR_FOLDER]"

    def short_desc(self) -> str:
        return "Build or update the vectors with which search goes by meaning"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--model",
            metavar="NAME_OR_FOLDER",
            help="an ONNX model on the Hugging Face hub or in a folder"
            " (default: the one used last, or Xenova/all-MiniLM-L6-v2)",
        )

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        refuse_arguments(args, "embed")
        try:
            with open_catalog(storage) as catalog, progress_bar("Embedding") as progress:
                done = catalog.embed(opts.model, progress)
        except KeyboardInterrupt:
            notify("Stopped. What is done is kept, and embed goes on from there.")
            raise
        notify(f"Embedded {counted(done, 'record')}." if done else "The vectors are up to date.")
