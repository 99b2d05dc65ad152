"""The adaptive throttle: feeds each answer to its host's `Throttle`."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawler.engine import signals
from crawler.engine.politeness.hosts import Host
from crawler.engine.signals import Health


class AdaptiveThrottle:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("ADAPTIVE_THROTTLE_ENABLED"):
            raise NotConfigured
        throttle = cls()
        crawler.signals.connect(throttle.observe, signals.host_answered)
        return throttle

    def observe(self, request: Request, host: Host, health: Health) -> None:
        meta = request.meta
        is_page = "tasks" in meta or not meta.get("dont_obey_robotstxt")
        if is_page and health is Health.BAD:
            sent_at = meta["sent_at"]
            host.changes.append(lambda pace, now: pace.throttle.failed(sent_at, now))
        # An API query's time tells of its size, and a static robots.txt's of nothing.
        elif is_page and health is Health.GOOD:
            latency = 0.0 if meta.get("api") else meta.get("download_latency", 0.0)
            host.changes.append(lambda pace, now: pace.throttle.answered(latency, now))
