"""Scrapy's `view`, kept away from jobs and the catalog."""

from scrapy.commands import view

from crawler.cli.command import Jobless


class Command(Jobless, view.Command):
    """Takes the place of Scrapy's command of this name."""
