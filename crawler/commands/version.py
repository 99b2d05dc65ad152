"""Scrapy's `version`, with ours after it."""

import argparse

from scrapy.commands import version

from crawler import __version__
from crawler.terminal import PROGRAM


class Command(version.Command):
    """Prints Scrapy's lines first, where scripts expect them."""

    def short_desc(self) -> str:
        return f"Print the versions of Scrapy and {PROGRAM}"

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        super().run(args, opts)
        print(PROGRAM, __version__)
