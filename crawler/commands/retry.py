"""`retry`: queue failed URLs again."""

import argparse

from crawler.cli.command import CatalogCommand, refuse_arguments
from crawler.storage import Storage


class Command(CatalogCommand):
    """Also offered to other projects that use the add-on."""

    def short_desc(self) -> str:
        return "Queue every failed URL again, for its crawl's next run"

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.jobs.listing import stored_jobs
        from crawler.jobs.repairs import requeue_failed

        refuse_arguments(args, "retry")
        total = 0
        with stored_jobs(storage, self.settings) as (_, jobs):
            for job in jobs:
                if count := requeue_failed(job.frontier, job.catalog):
                    print(f"{job.location}: {count:,} queued again")
                total += count
        print("Run the same crawl command to fetch them." if total else "Nothing has failed.")
