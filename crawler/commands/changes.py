"""`changes`: what lists added and dropped, and what became of repositories and pages."""

import argparse
import re
from typing import TYPE_CHECKING

from crawler.cli.command import CatalogCommand
from crawler.cli.options import (
    add_filter_options,
    add_json_option,
    add_output_option,
    filter_arguments,
    open_catalog,
    whole_number,
)
from crawler.errors import BadUsage
from crawler.storage import Settings, Storage
from crawler.storage.files import OutputFile
from crawler.terminal import command_for, notify
from crawler.text import clean

if TYPE_CHECKING:
    from crawler.changes import ChangeRecord, ChangesPage

TABLE_ROWS = 100


class Command(CatalogCommand):
    """Prints a table, or writes the format that the file's suffix names."""

    def syntax(self) -> str:
        return "[WORDS] [--since 7d|DATE] [--kind KIND] [--list REPO] [-o FILE.md|FILE.atom]"

    def short_desc(self) -> str:
        return "Tell what lists added and dropped, and what changed on sites"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_json_option(parser)
        add = parser.add_argument
        add("--since", type=clean, metavar="7d|DATE", help="only from then on (default: all time)")
        add("--kind", type=clean, action="append", help="only added, removed and so on")
        limit_help = f"the first N (default: all; {TABLE_ROWS} in a table)"
        add("-n", "--limit", metavar="N", help=limit_help)
        add_filter_options(parser)
        add_output_option(parser, ": a .md digest, an .atom feed or .jsonl", None)

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.catalog.progress import latest_pass
        from crawler.changes.formats import title_for

        words = " ".join(args)
        limit = None if opts.limit is None else whole_number(opts.limit, "--limit", 1)
        filters = filter_arguments(opts)
        target = OutputFile(opts.output)
        default = ".jsonl" if opts.json else ".md"
        suffix = target.suffix_among(tuple(dict.fromkeys((default, ".md", ".atom", ".jsonl"))))
        if opts.json and suffix != ".jsonl":
            raise BadUsage(f"--json and a {suffix} file are two formats. Choose one.")
        if minutes := re.fullmatch(r"(\d+) ?m", opts.since or "", re.IGNORECASE):
            notify(f"{opts.since} is in minutes. For months, write {minutes[1]}mo.")
        with open_catalog(storage) as catalog:
            if opts.json or opts.output is not None:
                records = catalog.changes(
                    words, since=opts.since, kinds=opts.kind, limit=limit, **filters
                )
                _write(records, target, suffix, title=title_for(words, opts.list))
            else:
                page = catalog.changes_page(
                    words, since=opts.since, kinds=opts.kind, limit=limit or TABLE_ROWS, **filters
                )
                _print_table(page, self.settings)
        with storage.existing_catalog() as db:
            latest = latest_pass(db)
        if latest and latest.gaps():
            notify(f"This may not be all. {latest.gaps()}")


def _print_table(page: "ChangesPage", settings: Settings) -> None:
    from crawler.cli.print_changes import print_changes

    if not page.groups:
        notify(
            "No changes match. A first crawl finds none: crawl again to see what is new,"
            f" or read the lists' past with: {command_for(settings, 'history')}"
        )
        return
    print_changes(page)
    if page.has_more:
        shown = sum(len(group.changes) for group in page.groups)
        total = sum(page.counts.values())
        notify(f"These are {shown:,} of {total:,}. For more, use -n N, --kind, --json or -o FILE.")


def _write(records: list["ChangeRecord"], target: OutputFile, suffix: str, title: str) -> None:
    from crawler.changes.formats import atom_feed, markdown_digest
    from crawler.export.formats import write_json_lines

    with target.open() as out:
        if suffix == ".atom":
            out.write(atom_feed(records, title=title))
        elif suffix == ".md":
            out.write(markdown_digest(records, title=title).encode())
        else:
            write_json_lines((record._asdict() for record in records), out)
    if not target.is_stream:
        notify(f"Wrote {target.name}")
