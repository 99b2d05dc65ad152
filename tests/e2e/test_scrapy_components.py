"""What users add to a Scrapy project works with our downloader too."""

import json

import pytest

from tests.harness import add_list, robots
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


@pytest.mark.slow
def test_the_downloaders_signals_are_sent(project, server):
    server.pages["/"] = html()
    (project.folder / "mine.py").write_text(f"SIGNALS = {SIGNALS}\n{EXTENSION}")
    (project.folder / "my_settings.py").write_text(
        "from crawler.settings import *\nEXTENSIONS = EXTENSIONS | "
        + json.dumps({"mine.Listener": 0})
    )
    project.env["SCRAPY_SETTINGS_MODULE"] = "my_settings"
    assert project.crawl_site(server.url).out.split() == SIGNALS


@pytest.mark.slow
@pytest.mark.parametrize(("enabled", "sent"), [(None, None), (True, "a=1")])
def test_github_gets_cookies_only_if_they_are_turned_on(project, github, enabled, sent):
    add_list(github, "ann/awesome", "bo/jar")
    github.pages["/robots.txt"] = robots("", headers={"Set-Cookie": "a=1"})
    project.use(github).crawl("ann/awesome", COOKIES_ENABLED=enabled)
    assert github.log[-1].headers.get("Cookie") == sent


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


@pytest.mark.slow
def test_a_plain_spider_is_never_idle_between_a_download_and_its_callback(project, server):
    server.pages |= {f"/{number}": html(f"/{number + 1}") for number in range(10)}
    (project.folder / "restless.py").write_text(RESTLESS_SPIDER)
    project.run("runspider", "restless.py", seed=f"{server.url}/0")
    assert server.paths() == [f"/{number}" for number in range(11)]
