"""`changes`: what lists added and dropped, and what became of repositories and pages."""

import argparse
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from crawler.cli.command import CatalogCommand, add_output_option, whole_number
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.storage.files import Target
from crawler.terminal import notify
from crawler.text import clean

if TYPE_CHECKING:
    from crawler.changes import ChangeRecord

TABLE_ROWS = 100


class Command(CatalogCommand):
    """Prints a table, or writes the format that the file's suffix names."""

    def syntax(self) -> str:
        return "[WORDS] [--since 7d|DATE] [--list REPO] [-o FILE.md|FILE.atom]"

    def short_desc(self) -> str:
        return "Tell what lists added and dropped, and what changed on sites"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add = parser.add_argument
        add("--since", type=clean, metavar="7d|DATE", help="only from then on (default: all time)")
        add("--list", type=clean, metavar="REPO", help="only of this list and its entries")
        add(
            "-n",
            "--limit",
            metavar="N",
            help=f"the newest N (default: all; {TABLE_ROWS} in a table)",
        )
        add("--json", action="store_true", help="print JSON Lines")
        add_output_option(parser, ": a .md digest, an .atom feed or .jsonl", None)

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.changes import read_changes
        from crawler.changes.formats import title_for

        words, target = clean(" ".join(args)), Target(opts.output)
        limit = None if opts.limit is None else whole_number(opts.limit, "--limit", 1)
        suffix = target.suffix_among(
            (".jsonl", ".md", ".atom") if opts.json else (".md", ".atom", ".jsonl")
        )
        if opts.json and suffix != ".jsonl":
            raise BadUsage(f"--json and a {suffix} file are two formats. Choose one.")
        with storage.existing_catalog() as db:
            records = read_changes(db, words, since=opts.since, on_list=opts.list, limit=limit)
            if opts.json or opts.output is not None:
                _write(records, target, suffix, title=title_for(words, opts.list))
            else:
                _print_table(records, rows=limit or TABLE_ROWS)


def _print_table(records: Iterator["ChangeRecord"], rows: int) -> None:
    from crawler.cli.print_changes import print_changes

    if shown := list(islice(records, rows)):
        print_changes(shown)
    else:
        notify("No changes match. A first crawl finds none: crawl again to see what is new.")
    if next(records, None):
        notify(f"These are the newest {rows}. For more, use -n N, --json or -o FILE.")


def _write(records: Iterable["ChangeRecord"], target: Target, suffix: str, title: str) -> None:
    from crawler.changes.formats import atom_feed, markdown_digest
    from crawler.export.formats import write_json_lines

    with target.open() as out:
        if suffix == ".atom":
            out.write(atom_feed(records, title=title))
        elif suffix == ".md":
            out.write(markdown_digest(records, title=title).encode())
        else:
            write_json_lines((), (record._asdict() for record in records), out)
    if not target.is_stream:
        notify(f"Wrote {target.name}")
