"""Marks a request as failed when its callback, or a pipeline given its item, raises."""

from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.engine.failures import Postponed
from crawler.engine.job import Job, extension, require_job
from crawler.engine.lease import leases_of
from crawler.errors import CrawlerError


class SpiderErrors:
    """Scrapy only logs them. Once a request is `failed`, `retry` can queue it again."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawler.signals.connect(self._callback_failed, signals.spider_error)
        crawler.signals.connect(self._pipeline_failed, signals.item_error)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        return cls(crawler)

    def _callback_failed(self, failure: Failure, response: Response | Failure | None) -> None:
        if response is None:
            error = CrawlerError(f"The spider's start() raised {failure.value!r}.")
            extension(self._crawler, Job).record(error)
        for lease in leases_of(getattr(response, "request", None)):
            lease.is_void |= isinstance(failure.value, Postponed)
            lease.error = f"error in the spider: {failure.value!r}"

    def _pipeline_failed(self, item: object, failure: Failure, response: object) -> None:
        codec = extension(self._crawler, Job).plan.codec
        for lease in codec.leases_of_item(item, getattr(response, "request", None)):
            lease.error = f"error in an item pipeline: {failure.value!r}"
