"""`status`: where each job stands."""

import argparse
import json

from crawler.command import CatalogCommand
from crawler.errors import BadUsage
from crawler.frontier.tally import CHANGES, OUTCOMES, tally
from crawler.frontier.workers import has_workers
from crawler.storage import Storage
from crawler.summary import describe
from crawler.text import clean
from crawler.times import iso

TOTALS = {
    "repos": "repos",
    "lists": "repos WHERE is_list = 1",
    "links": "current_links",
    "pages": "distinct_pages",
}


class Command(CatalogCommand):
    def short_desc(self) -> str:
        return "Show how far each job has come, and what the catalog holds"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print JSON Lines, a job a line")

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        if args:
            raise BadUsage(f"status takes no arguments, but got {args[0]!r}.")
        with storage.existing_catalog() as catalog:
            totals = {
                name: catalog.value(f"SELECT count(*) FROM {rows}") for name, rows in TOTALS.items()
            }
            if not opts.json:
                print(
                    "Catalog: " + ", ".join(f"{count:,} {name}" for name, count in totals.items())
                )
            for location, frontier in storage.frontiers(catalog):
                with frontier:
                    standing = tally(frontier, catalog)
                    running = has_workers(frontier)
                if not standing:
                    continue
                job = catalog.row("SELECT spider, arguments FROM jobs WHERE location = ?", location)
                assert job
                arguments = json.loads(job[1])
                state = "finished" if standing.finished else "running" if running else "paused"
                if opts.json:
                    record = {"job": location, "spider": job[0], "state": state}
                    record |= {"started_at": iso(standing.started_at), "catalog": totals}
                    record |= {name: standing.outcomes[name] for name in OUTCOMES}
                    record["changes"] = {name: standing.changes[name] for name in CHANGES}
                    print(json.dumps(record))
                    continue
                more = arguments["seed_count"] - len(arguments["seeds"])
                seeds = ", ".join(arguments["seeds"]) + (f" and {more:,} more" if more else "")
                print(f"\n{location}: {state}, pass begun {iso(standing.started_at)}")
                for line in (f"Seeds: {seeds}", *describe(standing)):
                    print(f"  {clean(line)}")
