"""The item pipelines, which stage a record's raw page and catalog rows before the feeds get it."""

from typing import Any, Self

from scrapy.crawler import Crawler

from crawler.catalog.staged import Staged, staged
from crawler.engine.job import Job, extension
from crawler.spiders.codec import PageCodec


class StagingPipeline:
    """Stages its writes with the item's lease. They are committed before that is acknowledged."""

    def __init__(self, crawler: Crawler) -> None:
        self.stats = crawler.stats
        self.plan = extension(crawler, Job).plan

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def pages_of(self, item: Any) -> list[Staged]:
        """Return the pages that gave a record, or none for an item such as a subclass's own."""
        assert isinstance(self.plan.codec, PageCodec)
        return [staged(lease) for lease in self.plan.codec.records.leases_of(item)]
