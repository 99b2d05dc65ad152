"""The work of `search`, apart from Scrapy, whose import takes longer than a search does."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from crawler.cli.options import (
    add_ranking_options,
    filter_arguments,
    open_catalog,
    print_json,
    whole_number,
)
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.terminal import notify
from crawler.text import counted

if TYPE_CHECKING:
    from crawler.library.catalog import Catalog
    from crawler.library.records import Hit, SearchResults


def add_search_options(parser: argparse.ArgumentParser) -> None:
    add_ranking_options(parser)
    parser.add_argument(
        "--words-only", action="store_true", help="don't use the vectors that embed made"
    )
    parser.add_argument("--as-typed", action="store_true", help="take no word for a slip")


def search(storage: Storage, words: list[str], opts: argparse.Namespace) -> None:
    """Print the results of `Catalog.search`, and say how it read the words."""
    if not words:
        raise BadUsage("Give some words to search for.")
    filters = filter_arguments(opts)
    limit = whole_number(opts.limit, "--limit", 1)
    with open_catalog(storage) as catalog:
        hits = catalog.search(
            " ".join(words),
            limit=limit,
            by_meaning=not opts.words_only,
            as_typed=opts.as_typed,
            **filters,
        )
        for note in _notes(hits):
            notify(note)
        if hits.alternative_to:
            for drop in catalog.dropped_from(hits.alternative_to):
                reason = f': "{drop.note}"' if drop.note else ""
                notify(f"{drop.repo} dropped it on {drop.at[:10]}{reason}")
        print_hits(catalog, hits, opts, are_alternatives=bool(hits.alternative_to))
    if hits and not opts.json:
        notify(f"{len(hits):,} of {counted(hits.total, 'result')}.")


def print_hits(
    catalog: "Catalog",
    hits: Sequence["Hit"],
    opts: argparse.Namespace,
    *,
    are_alternatives: bool = False,
) -> None:
    """Print results as a table or as JSON, or say why there are none."""
    from crawler.cli.print_search import print_alternatives, print_ranking

    rows = list(map(asdict, hits))
    if not rows:
        reason = catalog.why_empty(**filter_arguments(opts))
        notify(str(reason or "Nothing in the catalog matches."))
    elif opts.json:
        print_json(rows)
    elif are_alternatives:
        print_alternatives(rows)
    else:
        print_ranking(rows)


def _notes(hits: "SearchResults") -> Iterator[str]:
    if hits.corrected:
        yield f"Showing results for {hits.corrected}"
    if hits.other_reading:
        yield f"Or did you mean: --as-typed {hits.other_reading}"
    if hits and hits.alternative_to:
        yield f"Showing alternatives to {hits.alternative_to}"
    if hits.unmatched and (hits or hits.alternative_to):
        yield f"The catalog has nothing for: {', '.join(hits.unmatched)}"
