"""Fails when Scrapy or Twisted change what a private part that we use does.

The connection check is tested in tests/e2e/test_untrusted.py, and a failed crawl's error in
tests/e2e/test_extending.py.
"""

import re

from tests.harness import ROOT
from tests.standin import Reply, html

SPIDER = """
import asyncio, scrapy
from crawler.engine import internals

class Slow:
    async def process_item(self, item):
        await asyncio.sleep(0.05)
        print("in a pipeline:", item["request"] in internals.requests_in_progress(item["engine"]))

class Watcher(scrapy.Spider):
    name = "watcher"
    custom_settings = {"ITEM_PIPELINES": {Slow: 1}}

    async def start(self):
        self.crawler.signals.connect(self.asked, scrapy.signals.scheduler_empty)
        yield scrapy.Request(self.seed)

    def asked(self):
        self.was_asked = True

    def parse(self, response):
        self.first = response.request
        yield {"request": response.request, "engine": self.crawler.engine}
        yield response.follow("/next", self.later)

    async def later(self, response):
        engine = self.crawler.engine
        print("afterwards:", self.first in internals.requests_in_progress(engine))
        self.was_asked = False
        internals.wake(engine)
        await asyncio.sleep(0.001)
        print("woken:", self.was_asked, "closing:", internals.is_closing(engine))
        self.closing = asyncio.ensure_future(engine.close_spider_async())
        await asyncio.sleep(0.01)
        print("closing:", internals.is_closing(engine))

    def closed(self, reason):
        from scrapy.downloadermiddlewares import cookies
        print("suffix lists:", cookies._split_domain.suffix_list_urls)
"""


def test_the_engine_tells_what_is_in_progress_and_when_it_is_closing(project, server):
    server.pages |= {"/": html(), "/next": Reply(html())}
    (project.folder / "watcher.py").write_text(SPIDER)
    assert project.run("runspider", "watcher.py", seed=server.url).out.splitlines() == [
        "in a pipeline: True",
        "afterwards: False",
        "woken: True closing: False",
        "closing: True",
        "suffix lists: ()",
    ]


def test_no_other_module_reaches_into_them():
    private = re.compile(
        r"\b(?:engine|crawler|handler|downloader|scraper|process)\._[a-z]|_create_crawler"
    )
    users = [
        path.name for path in (ROOT / "crawler").rglob("*.py") if private.search(path.read_text())
    ]
    assert users == ["internals.py"]
