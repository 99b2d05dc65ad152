"""Our spiders' components with no engine, for tests of one of them at a time."""

from types import SimpleNamespace

from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse
from scrapy.statscollectors import MemoryStatsCollector

from crawler.catalog.results import Outlink
from crawler.catalog.staged import Staged
from crawler.engine.frontier import Row
from crawler.engine.lease import Lease, attach
from crawler.spiders.site import SiteSpider

SITE = "http://blog.example"


class Bench:
    """A real spider and its codec, and a job that only notes the rows that it is given."""

    def __init__(self, folder, spider=SiteSpider, **options):
        settings = {name: value for name, value in options.items() if name.isupper()}
        arguments = {name: value for name, value in options.items() if name.islower()}
        self.crawler = Crawler(spider, {"DATA_DIR": str(folder), "DATABASE_URL": None} | settings)
        self.crawler.stats = MemoryStatsCollector(self.crawler)
        self.spider = spider.from_crawler(self.crawler, **{"seeds": SITE} | arguments)
        self.crawler.spider = self.spider
        self.added = []
        job = SimpleNamespace(
            plan=self.spider.plan_job(),
            current=SimpleNamespace(id=2),
            add=lambda row, parent: self.added.append(row),
        )
        self.crawler.get_extension = lambda kind: job

    def build(self, component):
        return component.from_crawler(self.crawler)

    def lease(self, url, depth=1, previous=None, **outlink):
        """The lease of a link, which is on the site if it starts with a slash."""
        url = SITE + url if url.startswith("/") else url
        row = self.spider.scope.row_for(Outlink(url, **outlink), depth, None)
        leased = Row(1, row.key, row.url, row.kind, row.slot, depth, None, row.data, row.lastmod)
        return Lease(leased, staged=Staged(previous))

    def request(self, lease):
        request = self.spider.codec.decode([lease])
        attach(request, [lease])
        return request

    def response(self, lease, body=b"<p>", status=200, **headers):
        """Headers are named as keywords, such as `content_type`, which None leaves out."""
        headers = {"content_type": "text/html"} | headers
        sent = {name.replace("_", "-"): value for name, value in headers.items() if value}
        request = self.request(lease)
        return HtmlResponse(request.url, status=status, body=body, headers=sent, request=request)

    def skipped(self):
        return {row.url.removeprefix(SITE): row.refusal for row in self.added}
