"""What our commands share. Scrapy takes every class under `crawler.commands` for a command."""

import argparse
import os
import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scrapy.commands import ScrapyCommand
from scrapy.settings import Settings

from crawler.errors import BadUsage, CrawlerError
from crawler.storage import Storage
from crawler.text import clean


def program() -> str:
    """The name that the user runs us by, for hints."""
    return "awesome-crawler" if Path(sys.argv[0]).name == "awesome-crawler" else "scrapy"


@contextmanager
def plain_errors(command: ScrapyCommand) -> Iterator[None]:
    """Turn our errors into a line on standard error and an exit code."""
    try:
        yield
    except CrawlerError as error:
        for line in f"Error: {error}".splitlines():
            print(clean(line), file=sys.stderr)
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


def leave_jobs_alone(settings: Settings | None) -> None:
    """For commands that look at a page: no frontier, no catalog and no raw pages."""
    assert settings is not None
    settings.setdict({"FRONTIER_ENABLED": False, "JOBDIR": None}, priority="cmdline")
