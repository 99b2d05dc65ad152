"""Shows how a crawl is going: live on a terminal, elsewhere a plain line now and then."""

import logging
import time
from collections import deque
from typing import Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call
from scrapy.utils.log import get_scrapy_root_handler

from crawler.catalog.progress import Sample
from crawler.catalog.stats import closing_lines, describe_losses
from crawler.catalog.store import CatalogStore
from crawler.engine.job import Job, extension, require_job
from crawler.engine.passes import Start
from crawler.engine.politeness.extension import Politeness
from crawler.engine.politeness.hosts import Host
from crawler.extensions.feeds import unsafe_feeds
from crawler.extensions.log_formatter import Printable
from crawler.terminal import ProgressDisplay, command_for, say
from crawler.text.times import local_time, spoken_duration

TICK_SECONDS = 0.25
RATE_SECONDS = 60
LARGE_CRAWL_PAGES = 2000
FASTEST_GAP_SECONDS = 0.002


class Progress:
    """Shows progress, samples it for the report, and prints the summary at the end."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._settings = crawler.settings
        self._started = time.monotonic()
        self._history: deque[tuple[float, int]] = deque(maxlen=int(RATE_SECONDS / TICK_SECONDS))
        self._next_sample = 0.0
        self._announced: dict[str, float] = {}
        self._ticker = create_looping_call(self._tick)
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        return cls(crawler)

    def _say(self, line: str) -> None:
        say(self._settings, line)

    def _opened(self, spider: Spider) -> None:
        self._job = extension(self._crawler, Job)
        self._politeness = extension(self._crawler, Politeness)
        assert isinstance(self._job.plan.store, CatalogStore)
        self._store = self._job.plan.store
        self._may_suggest_api = getattr(spider, "api_source", True) is None
        if handler := get_scrapy_root_handler():
            handler.setFormatter(Printable(handler.formatter or logging.Formatter()))
        start = self._job.current.start
        where = "PostgreSQL" if self._settings["DATABASE_URL"] else self._settings["JOBDIR"]
        self._say(f"{start.value} {spider.name} in {where}")
        if (start is Start.AGAIN and self._settings.getdict("FEEDS")) or (
            start is Start.RESUMED and unsafe_feeds(self._crawler)
        ):
            export = command_for(self._settings, "export")
            self._say(f"The feed will hold this run's items only; `{export}` has all.")
        self._display = ProgressDisplay(
            self._say,
            seconds_between_lines=self._settings.getfloat("LOGSTATS_INTERVAL"),
            allow_bar=self._settings.getbool("LOG_ENABLED"),
        )
        self._ticker.start(TICK_SECONDS, now=True)

    def _tick(self) -> None:
        if self._store.compared:
            done, total = self._store.compared
            self._display.update(done, total, f"Looking for changes: {done:,} of {total:,}")
            return
        now = time.monotonic()
        done, queued = self._job.committer.progress
        hosts = self._politeness.hosts.known.values()
        busiest = max(hosts, key=lambda host: host.requests, default=None)
        rate = self._pages_a_second(now, done)
        line = f"{done:,} done, {queued:,} queued, {rate:.1f} pages/s"
        if busiest:
            line += f", delay {busiest.delay:.2f} s"
        if rate and queued:
            line += f", about {spoken_duration(queued / rate)} left"

        waits = self._politeness.waits()
        notes = [f"Waiting until {local_time(until)}: {why}" for why, until in waits.items()]
        if self._job.outage:
            waits[self._job.outage[0]] = 0
            notes.append(f"Waiting for storage: {self._job.outage[0]}")
        if not self._display.has_bar:
            self._announce_new_waits(waits, notes)
        self._display.update(done, done + queued, line, notes[:5])
        self._sample(now, busiest, pause=next(iter(waits), None))
        self._suggest_api(queued, busiest)

    def _pages_a_second(self, now: float, done: int) -> float:
        self._history.append((now, done))
        then, done_then = self._history[0]
        if now == then:
            return 0.0
        return max(done - done_then, 0) / (now - then)

    def _announce_new_waits(self, waits: dict[str, float], notes: list[str]) -> None:
        for (why, until), note in zip(waits.items(), notes, strict=True):
            if why not in self._announced or abs(until - self._announced[why]) > 1.5:
                self._say(note)
        self._announced = waits

    def _sample(self, now: float, host: Host | None, pause: str | None) -> None:
        if host and now >= self._next_sample and not self._job.outage:
            # Fine at first, so that a short crawl has a chart too.
            self._next_sample = now + min((now - self._started) / 100, 30)
            sample = Sample(
                *self._job.committer.progress,
                host.name,
                host.pace.throttle.latency or None,
                host.delay,
                pause,
            )
            self._store.samples.append(sample)

    def _suggest_api(self, queued: int, host: Host | None) -> None:
        if self._may_suggest_api and queued >= LARGE_CRAWL_PAGES and host:
            self._may_suggest_api = False
            seconds = queued * max(host.delay, FASTEST_GAP_SECONDS)
            self._say(
                f"{queued:,} pages are queued so far, which will take at least "
                f"{spoken_duration(seconds)} at this delay. With a GITHUB_TOKEN, "
                "-a source=api continues this crawl in far fewer requests."
            )

    def _closed(self, spider: Spider, reason: str) -> None:
        if self._ticker.running:
            self._ticker.stop()
            self._display.close()
        stats = self._store.stats
        if not stats:
            return
        if self._job.error:
            lines = describe_losses(stats)
        else:
            lines = closing_lines(stats, reason, time.monotonic() - self._started, self._settings)
        for line in lines:
            self._say(line)
