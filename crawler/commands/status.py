"""`status`: where each job stands."""

import argparse
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from crawler.cli.command import CatalogCommand, refuse_arguments
from crawler.cli.search_command import print_json
from crawler.engine.frontier.membership import has_workers
from crawler.jobs.stats import CHANGES, OUTCOMES, JobStats, tally
from crawler.jobs.summary import describe
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.text import clean
from crawler.text.times import iso

TOTALS = {
    "repos": "repos",
    "lists": "repos WHERE is_list = 1",
    "links": "current_links",
    "pages": "distinct_pages",
}


class JobStatus(NamedTuple):
    location: str
    spider: str
    seeds: str
    state: str
    tally: JobStats


class Command(CatalogCommand):
    def short_desc(self) -> str:
        return "Show how far each job has come, and what the catalog holds"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print JSON Lines, a job a line")

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        refuse_arguments(args, "status")
        with storage.existing_catalog() as catalog:
            totals = {
                name: catalog.value(f"SELECT count(*) FROM {rows}") for name, rows in TOTALS.items()
            }
            jobs = list(_jobs(storage, catalog))
        if opts.json:
            print_json(_record(job, totals) for job in jobs)
            return
        print("Catalog: " + ", ".join(f"{count:,} {name}" for name, count in totals.items()))
        for job in jobs:
            print(f"\n{job.location}: {job.state}, pass begun {iso(job.tally.started_at)}")
            for line in (f"Seeds: {job.seeds}", *describe(job.tally, job.spider)):
                print(f"  {clean(line)}")


def _jobs(storage: Storage, catalog: Database) -> Iterator[JobStatus]:
    for location, frontier in storage.frontiers(catalog):
        with frontier:
            standing, running = tally(frontier, catalog), has_workers(frontier)
        if not standing:
            continue
        job = catalog.row("SELECT spider, arguments FROM jobs WHERE location = ?", location)
        assert job
        arguments = json.loads(job[1])
        more = arguments["seed_count"] - len(arguments["seeds"])
        seeds = ", ".join(arguments["seeds"]) + (f" and {more:,} more" if more else "")
        state = "finished" if standing.finished else "running" if running else "paused"
        yield JobStatus(location, job[0], seeds, state, standing)


def _record(job: JobStatus, totals: dict[str, int]) -> dict[str, Any]:
    return {
        "job": job.location,
        "spider": job.spider,
        "state": job.state,
        "started_at": iso(job.tally.started_at),
        "catalog": totals,
        **{name: job.tally.outcomes[name] for name in OUTCOMES},
        "changes": {name: job.tally.changes[name] for name in CHANGES},
    }
