"""Says in Scrapy's log where a job stands, for spiders that have no progress display."""

import logging
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from crawler.engine.job import Job, extension, require_job
from crawler.engine.passes import Start
from crawler.extensions.feeds import unsafe_feeds

logger = logging.getLogger(__name__)


class JobLog:
    """Warns of whatever a user might take for granted, and not get."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        return cls(crawler)

    def _opened(self) -> None:
        job = self._job = extension(self._crawler, Job)
        if not job.plan.storage:
            return
        if job.current.start is Start.RESUMED:
            logger.info("Resuming the job: %d done, %d queued", *job.committer.progress)
        elif job.current.start is Start.AGAIN:
            logger.warning(
                "This job has finished before, so the requests that it has seen are not sent "
                "again. To crawl afresh, name another JOBDIR, or on PostgreSQL another JOB_NAME."
            )
        for uri in unsafe_feeds(self._crawler):
            logger.warning(
                "The feed %s can lose items if the crawl is killed or resumed. "
                "A local JSON Lines or CSV file can't.",
                uri,
            )

    def _closed(self) -> None:
        job, failed = self._job, self._crawler.stats.get_value("frontier/failed")
        if job.error:
            logger.error("%s", job.error)
        if failed:
            hint = (
                " `scrapy retry`, with the same settings, queues them again."
                if job.plan.storage
                else ""
            )
            logger.warning("Requests that failed in this run: %d.%s", failed, hint)
        if job.plan.storage and (queued := job.committer.progress[1]):
            logger.info("The job is paused with %d requests queued", queued)
