"""What the commands share and that needs no Scrapy: options, errors, the catalog and JSON."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from crawler.errors import BadUsage, CrawlerError
from crawler.storage import Storage
from crawler.storage.database import LARGEST_NUMBER, Database
from crawler.storage.files import OutputFile
from crawler.terminal import notify
from crawler.text import clean

if TYPE_CHECKING:
    from crawler.library.catalog import Catalog, FilterArguments


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn our errors into a line on standard error and an exit code."""
    try:
        yield
    except CrawlerError as error:
        for line in f"Error: {error}".splitlines():
            notify(line)
        raise SystemExit(error.exit_code) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python must not flush to it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def open_catalog(storage: Storage) -> "Catalog":
    """Open the catalog, with its notes going to standard error."""
    from crawler.library.catalog import Catalog

    return Catalog(storage.data_dir, storage.database_url, notify=notify)


def open_current(storage: Storage) -> AbstractContextManager[Database]:
    """Open the catalog's database, with its index up to date."""
    from crawler.search.derived import current_catalog

    return current_catalog(storage, notify)


def refuse_arguments(args: list[str], command: str, hint: str = "") -> None:
    """Raise BadUsage if a command that takes only options was given more."""
    if args:
        raise BadUsage(f"{command} takes only options, but got {args[0]!r}. {hint}".strip())


def whole_number(text: str, option: str, least: int, most: int = LARGEST_NUMBER) -> int:
    """Read an option's number. argparse would answer a bad one with its whole usage."""
    if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
        bounds = f"{least} or more" if most == LARGEST_NUMBER else f"from {least} to {most}"
        raise BadUsage(f"{option} takes a whole number, {bounds}, not '{text}'.")
    return int(text)


def add_output_option(parser: argparse.ArgumentParser, purpose: str, default: str | None) -> None:
    """Add `-o` and `-O`, which both replace the file. Only Scrapy's `crawl` appends."""
    help_text = f"replace FILE{purpose} (default: {default or 'standard output'})"
    parser.add_argument("-o", "-O", "--output", metavar="FILE", default=default, help=help_text)


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON Lines")


def print_json(rows: Iterable[dict[str, Any]]) -> None:
    """Print rows as JSON Lines."""
    from crawler.export.formats import write_json_lines

    with OutputFile(None).open() as out:
        write_json_lines(rows, out)


def add_ranking_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `search` and `top` share."""
    add_json_option(parser)
    parser.add_argument(
        "-n", "--limit", metavar="N", default="20", help="rows to print (default: 20)"
    )
    add_filter_options(parser)


def add_filter_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that narrow a search, a ranking or the changes."""
    add = parser.add_argument
    add("--language", type=clean, metavar="NAME", help="only in this language")
    add("--topic", type=clean, metavar="NAME", help="only with this topic")
    add("--list", type=clean, metavar="REPO", help="only entries of this list")
    add("--min-stars", metavar="N", default="0", help="only with this many stars or more")
    add("--max-stars", metavar="N", help="only with this many stars or fewer")
    add("--license", type=clean, metavar="SPDX", help="only with this license, or one of A,B")
    add("--pushed-since", metavar="WHEN", help="only pushed to since then: 6mo, 1y, 2026-01-31")
    add("--archived", action=argparse.BooleanOptionalAction, help="only archived ones, or none")


def filter_arguments(opts: argparse.Namespace) -> "FilterArguments":
    """Return those options as `Catalog` takes them."""
    max_stars = None if opts.max_stars is None else whole_number(opts.max_stars, "--max-stars", 0)
    return {
        "language": opts.language,
        "topic": opts.topic,
        "on_list": opts.list,
        "min_stars": whole_number(opts.min_stars, "--min-stars", 0) or None,
        "max_stars": max_stars,
        "license": opts.license,
        "pushed_since": opts.pushed_since,
        "archived": opts.archived,
    }
