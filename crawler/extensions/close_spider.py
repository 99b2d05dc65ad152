"""Scrapy's CLOSESPIDER_* limits, less the page count where the scheduler keeps it exactly."""

from scrapy.crawler import Crawler
from scrapy.extensions import closespider

from crawler.engine.job import has_job


class CloseSpider(closespider.CloseSpider):
    """Leaves CLOSESPIDER_PAGECOUNT to the scheduler."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if has_job(crawler):
            # Scrapy's count takes in robots.txt and reused pages, and overshoots.
            self.close_on["pagecount"] = 0
