"""The adaptive throttle: slows down for a host that shows strain, and speeds up again after."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawler.config.values import uses_our_defaults
from crawler.engine import signals
from crawler.engine.politeness.hosts import Host
from crawler.engine.signals import Health


class AdaptiveThrottle:
    """Feeds each response to its host's `Throttle`. Without it, delays are as the settings say."""

    adapts_pace = True

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._crawler = crawler
        # Stock Scrapy keeps its pace through slow pages, so another project has to ask for this.
        self._heeds_latency = (
            uses_our_defaults(settings)
            or settings.getbool("AUTOTHROTTLE_ENABLED")
            or bool(settings.getpriority("ADAPTIVE_THROTTLE_ENABLED"))
        )
        crawler.signals.connect(self._observe, signals.host_answered)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("ADAPTIVE_THROTTLE_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    def _observe(self, request: Request, host: Host, health: Health) -> None:
        meta = request.meta
        stats = self._crawler.stats
        stats.max_value("throttle/delay_max", round(host.delay, 3))
        # A static robots.txt's time tells nothing of the host's load.
        if meta.get("is_robots_txt"):
            return
        if health is Health.BAD:
            sent_at = meta["sent_at"]
            host.changes.append(lambda pace, now: pace.throttle.failed(sent_at, now))
            stats.inc_value("throttle/backoffs")
        elif health is Health.GOOD:
            latency = 0.0
            # Scrapy's own key for a request whose time tells of its size, as an API query's does.
            if self._heeds_latency and not meta.get("autothrottle_dont_adjust_delay"):
                latency = meta.get("download_latency", 0.0)
            host.changes.append(lambda pace, now: pace.throttle.answered(latency, now))
