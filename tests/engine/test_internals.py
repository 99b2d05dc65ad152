"""Fails when Scrapy or Twisted change what a private part that we use does.

The connection check is tested in tests/e2e/test_untrusted.py, and a failed crawl's error in
tests/e2e/test_extending.py.
"""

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


GONE = """
import scrapy
from scrapy.core import engine
from scrapy.core.downloader.handlers import http11

%s

class Mine(scrapy.Spider):
    name = "mine"

    async def start(self):
        yield scrapy.Request(self.seed)

    def parse(self, response):
        print(response.status)
"""
RENAME = """
import inspect, textwrap
source = textwrap.dedent(inspect.getsource({0})).replace("{1}", "{1}_renamed")
exec("from __future__ import annotations\\n" + source, vars({2}))
"""


def test_a_missing_part_of_the_http_handler_gives_stock_behaviour(project, server):
    server.pages["/"] = html()
    change = RENAME.format("http11.HTTP11DownloadHandler", "_pool", "http11")
    change += (
        "del http11._LenientHTTP11ClientFactory.buildProtocol, http11._LenientHTTPClientParser"
    )
    (project.folder / "mine.py").write_text(GONE % change)
    ended = project.start("runspider", "mine.py", seed=server.url).wait(0)
    assert ended.out == "200\n" and "addresses are checked only before connecting" in ended.err


def test_a_missing_part_of_the_engine_is_a_clear_error(project, server):
    (project.folder / "mine.py").write_text(
        GONE % RENAME.format("engine._Slot", "inprogress", "engine")
    )
    ended = project.start("runspider", "mine.py", seed=server.url).wait(1)
    assert "does not work with the engine of Scrapy" in ended.err.splitlines()[-1]
