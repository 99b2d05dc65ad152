"""Scrapy's `fetch`, kept away from jobs and the catalog."""

import argparse

from scrapy.commands import fetch

from crawler.command import leave_jobs_alone


class Command(fetch.Command):
    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        leave_jobs_alone(self.settings)
