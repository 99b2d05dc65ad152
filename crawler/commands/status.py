"""`status`: where each job stands."""

import argparse
from typing import TYPE_CHECKING, Any

from crawler.cli.command import CatalogCommand
from crawler.cli.options import print_json, refuse_arguments
from crawler.config.values import in_our_project
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.text import clean
from crawler.text.times import iso

if TYPE_CHECKING:
    from crawler.catalog.jobs import StoredJob
    from crawler.catalog.stats import JobStats

TOTALS = {
    "repos": "repos",
    "lists": "repos WHERE is_list = 1",
    "links": "current_links",
    "pages": "distinct_pages",
}


class Command(CatalogCommand):
    """Prints each job's state. Other projects that use the add-on have it too."""

    def syntax(self) -> str:
        return "[--json]"

    def short_desc(self) -> str:
        return "Show how far each job has come, and what the catalog holds"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print JSON Lines, a job a line")

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.catalog.jobs import stored_jobs
        from crawler.catalog.stats import describe, job_stats

        refuse_arguments(args, "status")
        jobdir = self.settings["JOBDIR"]
        is_ours = in_our_project(self.settings)
        with stored_jobs(storage, jobdir, expects_catalog=is_ours) as (catalog, jobs):
            totals = _totals(catalog) if catalog else None
            begun = [
                (job, stats) for job in jobs if (stats := job_stats(job.frontier, job.catalog))
            ]
            records = [_record(job, stats, totals) for job, stats in begun]
        if opts.json:
            print_json(records)
            return
        if totals:
            print("Catalog: " + ", ".join(f"{count:,} {name}" for name, count in totals.items()))
        for (job, stats), record in zip(begun, records, strict=True):
            print(f"\n{job.location}: {record['state']}, pass begun {record['started_at']}")
            about = f"Seeds: {job.seeds}" if job.seeds else f"Spider: {job.spider}"
            for line in (about, *describe(stats)):
                print(f"  {clean(line)}")


def _totals(catalog: Database) -> dict[str, int]:
    return {name: catalog.value(f"SELECT count(*) FROM {rows}") for name, rows in TOTALS.items()}


def _record(job: "StoredJob", stats: "JobStats", totals: dict[str, int] | None) -> dict[str, Any]:
    from crawler.engine.passes import has_workers

    unfinished = "running" if has_workers(job.frontier) else "paused"
    return {
        "job": job.location,
        "spider": job.spider,
        "state": "finished" if stats.finished else unfinished,
        "started_at": iso(stats.started_at),
        "catalog": totals,
        **stats.every_outcome(),
        "reused": stats.reused,
        "unconfirmed": stats.unconfirmed,
        "accepted": len(stats.accepted),
        "changes": stats.every_change(),
    }
