"""Says in Scrapy's log where a job stands, for spiders that have no progress display."""

import logging
from typing import Self

from pydispatch import dispatcher
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from crawler.engine import signals
from crawler.engine.job import Job, extension, require_job
from crawler.engine.passes import Start
from crawler.engine.politeness.extension import Politeness
from crawler.engine.politeness.hosts import Host
from crawler.errors import CrawlerError
from crawler.extensions.feeds import unsafe_feeds

logger = logging.getLogger(__name__)

WATCH_SECONDS = 0.5
# A crawl of many hosts would otherwise fill its log with these.
MAX_WAITS_TOLD = 20


class JobLog:
    """Warns of whatever a user might take for granted, and not get."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._told: set[str] = set()
        self._watch = create_looping_call(self._tell_of_waits)
        crawler.signals.connect(self._opened, scrapy_signals.engine_started)
        crawler.signals.connect(self._closed, scrapy_signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        return cls(crawler)

    def _opened(self) -> None:
        self._watch.start(WATCH_SECONDS, now=False)
        job = extension(self._crawler, Job)
        if not job.plan.storage:
            return
        if job.current.start is Start.RESUMED:
            logger.info("Resuming the job: %d done, %d queued", *job.progress)
            self._warn_of_browser()
        elif job.current.start is Start.AGAIN:
            logger.warning(
                "This job has finished before, so the requests that it has seen are not sent "
                "again. To crawl afresh, name another JOBDIR, or on PostgreSQL another JOB_NAME."
            )
        if job.was_killed:
            self._warn_of_pipelines()
        for uri in unsafe_feeds(self._crawler):
            logger.warning(
                "The feed %s can lose items if the crawl is killed or resumed. A local file can't.",
                uri,
            )

    def _warn_of_browser(self) -> None:
        handlers = self._crawler.settings.getdict("DOWNLOAD_HANDLERS").values()
        if any("playwright" in str(handler).lower() for handler in handlers):
            logger.warning(
                "The job does not keep the browser's cookies, so a login made there is gone. "
                "To log in again at each resume, begin start() with "
                "`await self.crawler.engine.download_async(login_request)`."
            )

    def _warn_of_pipelines(self) -> None:
        pipelines = self._crawler.engine.scraper.itemproc.middlewares
        receivers = dispatcher.getAllReceivers(self._crawler, signals.before_commit)
        names = [type(each).__name__ for each in pipelines if hasattr(each, "close_spider")]
        if names and not any(receivers):
            logger.warning(
                "The last run was killed. Any items that %s held back or buffered then are lost. "
                "Have it write them on the signal crawler.addon.before_commit.",
                " or ".join(names),
            )

    def _tell_of_waits(self) -> None:
        politeness = extension(self._crawler, Politeness)
        messages = [f"Waiting: {why}." for why in politeness.waits()]
        for host in politeness.hosts.known.values():
            if why := _why_slowed(host):
                messages.append(f"Slowing down for {host.name}: {why}.")
        for message in messages:
            if message not in self._told and len(self._told) < MAX_WAITS_TOLD:
                self._told.add(message)
                logger.warning("%s", message)

    def _closed(self) -> None:
        if self._watch.running:
            self._watch.stop()
        job = extension(self._crawler, Job)
        failed = self._crawler.stats.get_value("frontier/failed")
        if failed and job.plan.storage:
            logger.warning(
                "Requests that failed in this run: %d. "
                "`scrapy retry`, with the same settings, queues them again.",
                failed,
            )
        elif failed:
            logger.warning("Requests that failed in this run: %d.", failed)
        if job.plan.storage and job.progress.queued:
            logger.info("The job is paused with %d requests queued", job.progress.queued)


def shorten_our_errors(record: logging.LogRecord) -> bool:
    """Filter a log, so that one of our errors that ended a crawl is a line and no traceback."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, CrawlerError):
        record.msg = str(error)
        record.args = ()
        record.exc_info = record.exc_text = None
    return True


def _why_slowed(host: Host) -> str | None:
    throttle = host.pace.throttle
    if host.crawl_delay > host.settings.delay:
        return f"its robots.txt asks for {host.crawl_delay:g} s between requests"
    if not host.settings.adaptive:
        return None
    if host.pace.limit.gap > host.settings.delay:
        return "it has sent rate limits (see ADAPTIVE_THROTTLE_ENABLED)"
    if throttle.backoff * throttle.slowdown > 2:
        return "it is slow or gives errors (see ADAPTIVE_THROTTLE_ENABLED)"
    return None
