"""What our commands share. Scrapy takes every class under `crawler.commands` for a command."""

import argparse
import atexit
import gc
from abc import abstractmethod

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError
from scrapy.settings import Settings
from scrapy.utils.conf import arglist_to_dict

from crawler.cli.options import plain_errors
from crawler.config.checks import (
    PROCESS_IMPORTS,
    check_components,
    check_imports,
    check_paths,
    near_misses,
)
from crawler.config.values import DICT, check_values, claims_database, in_our_project
from crawler.errors import BadUsage, CrawlerError
from crawler.storage import Storage
from crawler.storage.locations import POSTGRES_SCHEMES
from crawler.terminal import notify, program


class CheckedCommand(ScrapyCommand):
    """Refuses a bad setting in one line, before Scrapy sets up its log and its process."""

    settings: Settings

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        # Scrapy's formatter makes a heading of any wrapped line that ends in a colon.
        parser.formatter_class = argparse.HelpFormatter
        if parser.usage:
            parser.prog = program()
            parser.usage = parser.usage.replace("scrapy", program(), 1)
        super().add_options(parser)

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        with plain_errors():
            self._apply_options(args, opts)
            self._check_settings(opts)

    def _apply_options(self, args: list[str], opts: argparse.Namespace) -> None:
        for pair in (*getattr(opts, "spargs", ()), *opts.set):
            if "=" not in pair:
                raise BadUsage(f"{pair!r} must be NAME=VALUE.")
        for name, value in arglist_to_dict(opts.set).items():
            try:
                self.settings.set(name, value, priority="cmdline")
            except (TypeError, ValueError) as error:
                raise BadUsage(f"{name}={value!r} must be {DICT.expected}.") from error
        try:
            super().process_options(args, opts)
        except UsageError as error:
            raise BadUsage(str(error)) from error
        except OSError as error:
            raise BadUsage(f"{error.filename} can't be written: {error.strerror}.") from error

    def _check_settings(self, opts: argparse.Namespace) -> None:
        check_values(self.settings)
        check_paths(self.settings)
        if self.requires_crawler_process:
            # The add-on checks the rest, when it can see the spider's own settings too.
            check_imports(self.settings, names=PROCESS_IMPORTS)
            return
        check_imports(self.settings, names=arglist_to_dict(opts.set))
        for warning in near_misses(self.settings):
            notify(f"Warning: {warning}")


class CatalogCommand(CheckedCommand):
    """A command that works on what is stored and makes no request."""

    requires_project = True
    requires_crawler_process = False

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        # Or Python searches all that was imported for garbage as it exits: a fifth of a second.
        atexit.register(gc.freeze)
        with plain_errors():
            # Scrapy hands over unknown options as if they were arguments.
            words = [arg for arg in args if arg != "--"]
            for word in words:
                if word.startswith("--"):
                    raise BadUsage(f"Unknown option {word}")
            self.execute(self._storage(), words, opts)

    def _storage(self) -> Storage:
        if not in_our_project(self.settings) and not self._database_is_ours():
            # It is that project's own, and the add-on has passed over it too.
            self.settings.set("DATABASE_URL", None, priority="cmdline")
        return Storage.from_settings(self.settings)

    def _database_is_ours(self) -> bool:
        if not str(self.settings["DATABASE_URL"]).startswith(POSTGRES_SCHEMES):
            return False
        if claims_database(self.settings):
            return True
        try:
            return bool(Storage.from_settings(self.settings).shared_jobs())
        except CrawlerError:
            return False

    @abstractmethod
    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None: ...


class Jobless(CheckedCommand):
    """One of Scrapy's commands that look at a page, kept away from jobs and the catalog."""

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        self.settings.setdict({"FRONTIER_ENABLED": False, "JOBDIR": None}, priority="cmdline")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        with plain_errors():
            check_components(self.settings)
            super().run(args, opts)  # type: ignore[safe-super]
