"""What users add to a Scrapy project works with our downloader too."""

import json

from tests.standin import html

EXTENSION = """
from scrapy import signals

class Listener:
    @classmethod
    def from_crawler(cls, crawler):
        listener = cls()
        listener.receivers = [hear(crawler, name) for name in SIGNALS]
        return listener

def hear(crawler, name):
    def receiver(request, spider):
        if "robots" not in request.url and "sitemap" not in request.url:
            print(name)
    crawler.signals.connect(receiver, getattr(signals, name))
    return receiver
"""
SIGNALS = ["request_reached_downloader", "response_downloaded", "request_left_downloader"]


def test_the_downloaders_signals_are_sent(project, server):
    server.pages["/"] = html()
    (project.folder / "mine.py").write_text(f"SIGNALS = {SIGNALS}\n{EXTENSION}")
    (project.folder / "my_settings.py").write_text(
        "from crawler.settings import *\nEXTENSIONS = EXTENSIONS | "
        + json.dumps({"mine.Listener": 0})
    )
    project.env["SCRAPY_SETTINGS_MODULE"] = "my_settings"
    assert project.crawl_site(server.url).out.split() == SIGNALS


def test_cookies_can_be_turned_on(project, server):
    # No cookie is set, since Scrapy would download the public suffix list to judge it.
    server.pages["/"] = html()
    log = project.crawl_site(server.url, COOKIES_ENABLED=True, LOG_LEVEL="INFO").err
    assert "CookiesMiddleware" in log.partition("Enabled downloader middlewares")[2]


RESTLESS_SPIDER = """
import asyncio, scrapy
from crawler.engine.internals import wake

class Restless(scrapy.Spider):
    name = "restless"

    async def start(self):
        self.waking = asyncio.ensure_future(self.keep_waking())
        yield scrapy.Request(self.seed)

    async def keep_waking(self):
        while True:
            wake(self.crawler.engine)
            await asyncio.sleep(0)

    def parse(self, response):
        yield from response.follow_all(css="a")

    def closed(self, reason):
        self.waking.cancel()
"""


def test_a_plain_spider_is_never_idle_between_a_download_and_its_callback(project, server):
    server.pages |= {f"/{number}": html(f"/{number + 1}") for number in range(10)}
    (project.folder / "restless.py").write_text(RESTLESS_SPIDER)
    project.run("runspider", "restless.py", seed=f"{server.url}/0")
    assert server.paths() == [f"/{number}" for number in range(11)]
