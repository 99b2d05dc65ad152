"""What the commands that search and rank share."""

import argparse
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import TYPE_CHECKING

from crawler.cli.command import CatalogCommand, whole_number
from crawler.cli.console import print_json
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.terminal import notify
from crawler.text import clean

if TYPE_CHECKING:
    from crawler.library.catalog import Catalog, FilterArguments
    from crawler.library.records import Hit


def open_catalog(storage: Storage) -> "Catalog":
    from crawler.library.catalog import Catalog

    return Catalog(storage.data_dir, storage.database_url, notify=notify)


def open_current(storage: Storage) -> AbstractContextManager[Database]:
    from crawler.search.derived import current_catalog

    return current_catalog(storage, notify)


def add_filter_options(parser: argparse.ArgumentParser) -> None:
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


class DiscoveryCommand(CatalogCommand):
    """A command that prints for people, or with `--json` for programs."""

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print JSON Lines")


class RankingCommand(DiscoveryCommand):
    """A command that prints the best hits, with the options that narrow them."""

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add = parser.add_argument
        add("-n", "--limit", metavar="N", default="20", help="rows to print (default: 20)")
        add_filter_options(parser)

    def limit(self, opts: argparse.Namespace) -> int:
        return whole_number(opts.limit, "--limit", 1)

    def print_hits(
        self, catalog: "Catalog", hits: Sequence["Hit"], opts: argparse.Namespace
    ) -> None:
        rows = list(map(asdict, hits))
        if not rows:
            reason = catalog.why_empty(**filter_arguments(opts))
            notify(str(reason or "Nothing in the catalog matches."))
        elif opts.json:
            print_json(rows)
        else:
            from crawler.cli.print_search import print_alternatives, print_ranking

            are_alternatives = getattr(hits, "alternative_to", None)
            (print_alternatives if are_alternatives else print_ranking)(rows)
