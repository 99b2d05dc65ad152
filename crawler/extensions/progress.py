"""Shows how a crawl is going: live on a terminal, elsewhere a plain line now and then."""

import logging
import sys
import time
from collections import deque
from typing import Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call
from scrapy.utils.log import get_scrapy_root_handler

from crawler.catalog.samples import Sample
from crawler.engine.components import extension
from crawler.engine.frontier.passes import Start
from crawler.engine.job import Job, require_job
from crawler.engine.politeness.hosts import Host
from crawler.engine.politeness.pacing import Politeness
from crawler.extensions.feeds import unsafe_feeds
from crawler.extensions.log_formatter import Printable
from crawler.jobs.store import CatalogStore
from crawler.jobs.summary import closing_lines
from crawler.terminal.live import LiveDisplay
from crawler.terminal.notices import program, say
from crawler.text.times import local_time, spoken_duration

TICK_SECONDS = 0.25
RATE_SECONDS = 60
LARGE_CRAWL_PAGES = 2000
FASTEST_GAP_SECONDS = 0.002


class Progress:
    """Also samples the crawl for the report, and prints the summary at its end."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._settings = crawler, crawler.settings
        self._started = time.monotonic()
        self._history: deque[tuple[float, int]] = deque(maxlen=int(RATE_SECONDS / TICK_SECONDS))
        self._line_every = crawler.settings.getfloat("LOGSTATS_INTERVAL")
        self._next_line = self._started + min(self._line_every, 5)
        self._next_sample = 0.0
        self._announced: dict[str, float] = {}
        self._live: LiveDisplay | None = None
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
            self._say(f"The feed will hold this run's items only; `{program()} export` has all.")
        if sys.stderr.isatty() and self._settings.getbool("LOG_ENABLED"):
            self._live = LiveDisplay(handler)
        self._ticker.start(TICK_SECONDS, now=True)

    def _tick(self) -> None:
        now, (done, queued) = time.monotonic(), self._job.committer.progress
        self._history.append((now, done))
        then, done_then = self._history[0]
        rate = max(done - done_then, 0) / (now - then) if now > then else 0.0
        hosts = self._politeness.hosts.known.values()
        host = max(hosts, key=lambda host: host.requests, default=None)
        waits = self._politeness.waits()
        notes = [f"Waiting until {local_time(until)}: {why}" for why, until in waits.items()]
        if self._job.outage:
            waits[self._job.outage[0]] = 0
            notes.append(f"Waiting for storage: {self._job.outage[0]}")

        line = f"{done:,} done, {queued:,} queued, {rate:.1f} pages/s"
        line += f", delay {host.delay:.2f} s" if host else ""
        line += f", about {spoken_duration(queued / rate)} left" if rate and queued else ""
        if self._live:
            self._live.update(done, done + queued, [line, *notes[:5]])
        else:
            for (why, until), note in zip(waits.items(), notes, strict=True):
                if abs(until - self._announced.get(why, -2)) > 1.5:
                    self._say(note)
            self._announced = waits
            if self._line_every and now >= self._next_line:
                self._next_line = now + self._line_every
                self._say(line)
        self._sample(now, host, next(iter(waits), None))
        self._suggest_api(queued, host)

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
        if self._live:
            self._live.close()
        if self._store.stats and not self._job.error:
            seconds = time.monotonic() - self._started
            for line in closing_lines(self._store.stats, reason, seconds, self._settings):
                self._say(line)
