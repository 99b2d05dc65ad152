"""`retry`: queue failed URLs again."""

import argparse

from crawler.cli.command import CatalogCommand
from crawler.cli.options import refuse_arguments
from crawler.config.values import in_our_project
from crawler.storage import Storage


class Command(CatalogCommand):
    """Queues failed URLs again. Other projects that use the add-on have it too."""

    def short_desc(self) -> str:
        return "Queue every failed URL again, for its crawl's next run"

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.catalog.jobs import requeue_failed, stored_jobs

        refuse_arguments(args, "retry")
        total = 0
        jobdir = self.settings["JOBDIR"]
        is_ours = in_our_project(self.settings)
        with stored_jobs(storage, jobdir, expects_catalog=is_ours) as (_, jobs):
            for job in jobs:
                count = requeue_failed(job.frontier, job.catalog)
                if count:
                    print(f"{job.location}: {count:,} queued again")
                total += count
        print("Run the same crawl command to fetch them." if total else "Nothing has failed.")
