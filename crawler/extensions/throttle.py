"""The adaptive throttle: slows down for a host that shows strain, and speeds up again after."""

from typing import Self

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawler.engine import signals
from crawler.engine.job import extension
from crawler.engine.politeness import Politeness
from crawler.engine.politeness.hosts import Host
from crawler.engine.signals import Health


class AdaptiveThrottle:
    """Feeds each answer to its host's `Throttle`. Without it, delays are as the settings say."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self._observe, signals.host_answered)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("ADAPTIVE_THROTTLE_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    def _opened(self) -> None:
        extension(self._crawler, Politeness).is_adaptive = True

    def _observe(self, request: Request, host: Host, health: Health) -> None:
        meta, stats = request.meta, self._crawler.stats
        stats.max_value("throttle/delay_max", round(host.delay, 3))
        # A static robots.txt's time tells nothing of the host's load.
        if meta.get("is_robots_txt"):
            return
        if health is Health.BAD:
            sent_at = meta["sent_at"]
            host.changes.append(lambda pace, now: pace.throttle.failed(sent_at, now))
            stats.inc_value("throttle/backoffs")
        elif health is Health.GOOD:
            # Scrapy's own word for a request whose time tells of its size, as an API query's does.
            is_telling = not meta.get("autothrottle_dont_adjust_delay")
            latency = meta.get("download_latency", 0.0) if is_telling else 0.0
            host.changes.append(lambda pace, now: pace.throttle.answered(latency, now))
