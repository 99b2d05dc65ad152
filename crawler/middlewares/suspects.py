"""Counts crashes against the page that causes them."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from crawler.engine.components import extension
from crawler.engine.job import Job
from crawler.engine.lease import leases_of


class SuspectMiddleware:
    """Charges a suspect only now, so that a kill during start-up is not held against it."""

    def __init__(self, job: Job) -> None:
        self._job = job

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(extension(crawler, Job))

    async def process_request(self, request: Request) -> None:
        for lease in leases_of(request):
            if lease.is_suspect:
                await self._job.charge(lease.row)
