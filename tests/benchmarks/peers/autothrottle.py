"""Stock Scrapy with AutoThrottle, following every link."""

from typing import ClassVar

import scrapy


class Throttled(scrapy.Spider):
    name = "autothrottle"
    custom_settings: ClassVar = {
        "AUTOTHROTTLE_ENABLED": True,
        "AUTOTHROTTLE_START_DELAY": 0.05,
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }

    async def start(self):
        yield scrapy.Request(self.seed)

    def parse(self, response):
        yield from response.follow_all(css="a")
