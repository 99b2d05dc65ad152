"""Keeps a crawl to the hours of CRAWL_WINDOW."""

import time
from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawler.engine.politeness.window import CrawlWindow


class CrawlWindowExtension:
    def __init__(self, window: CrawlWindow) -> None:
        self._window = window
        self._minute, self._opens_at = -1, 0.0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings["CRAWL_WINDOW"]:
            raise NotConfigured
        return cls(CrawlWindow.parse(",".join(crawler.settings.getlist("CRAWL_WINDOW"))))

    def closed_for(self) -> float:
        """Seconds until the window opens; 0 while it is open."""
        now = time.time()
        if now // 60 != self._minute:
            self._minute, self._opens_at = int(now // 60), self._window.opens_at(now) or 0.0
        return max(self._opens_at - now, 0.0)
