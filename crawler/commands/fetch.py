"""Scrapy's `fetch`, kept away from jobs and the catalog."""

from scrapy.commands import fetch

from crawler.cli.command import Jobless


class Command(Jobless, fetch.Command):
    """Takes the place of Scrapy's command of this name."""
