"""What our commands share. Scrapy takes every class under `crawler.commands` for a command."""

import argparse
import os
import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.commands import ScrapyCommand
from scrapy.settings import Settings

from crawler.errors import BadUsage, CrawlerError
from crawler.storage import Storage
from crawler.terminal.notices import notify


@contextmanager
def plain_errors(command: ScrapyCommand) -> Iterator[None]:
    """Turn our errors into a line on standard error and an exit code."""
    try:
        yield
    except CrawlerError as error:
        for line in f"Error: {error}".splitlines():
            notify(line)
        command.exitcode = error.exit_code
    except KeyboardInterrupt:
        command.exitcode = 130
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python must not flush to it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class CatalogCommand(ScrapyCommand):
    """A command that works on what is stored and makes no request."""

    requires_project = True
    requires_crawler_process = False
    settings: Settings

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        with plain_errors(self):
            # Scrapy hands over unknown options as if they were arguments.
            if unknown := [arg for arg in args if arg.startswith("--") and arg != "--"]:
                raise BadUsage(f"Unknown option {unknown[0]}")
            words = [arg for arg in args if arg != "--"]
            self.execute(Storage.from_settings(self.settings), words, opts)

    @abstractmethod
    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None: ...


class Jobless(ScrapyCommand):
    """For Scrapy's commands that look at a page: no frontier, no catalog and no raw pages."""

    settings: Settings

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        self.settings.setdict({"FRONTIER_ENABLED": False, "JOBDIR": None}, priority="cmdline")


def refuse_arguments(args: list[str], command: str, hint: str = "") -> None:
    if args:
        raise BadUsage(f"{command} takes only options, but got {args[0]!r}. {hint}".strip())


def add_output_option(parser: argparse.ArgumentParser, purpose: str, default: str | None) -> None:
    """`-o` and `-O` are the same here, where Scrapy's `crawl` appends with the first."""
    help_text = f"replace FILE{purpose} (default: {default or 'standard output'})"
    parser.add_argument("-o", "-O", "--output", metavar="FILE", default=default, help=help_text)
