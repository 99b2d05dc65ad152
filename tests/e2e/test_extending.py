"""Ordinary Scrapy code on our own spiders: components, subclasses and scripts."""

import json
import subprocess
import sys

import pytest

from crawler.spiders.site import SiteSpider
from tests.harness import add_list, add_pages, gaps
from tests.standin import Reply, html

MINE = """
class Noop:
    def process_request(self, request):
        pass

class Same:
    def process_item(self, item):
        return item

class Copy:
    def process_item(self, item):
        return item.copy()

class Dict:
    def process_item(self, item):
        return {**item, "extra": {"seen": True}}

class Broken:
    def process_item(self, item):
        if item["depth"]:
            raise ValueError("oops")
        return item
"""


@pytest.fixture
def mine(project):
    (project.folder / "mine.py").write_text(MINE)
    return project


def test_a_users_components_add_to_ours(mine, server):
    add_pages(server, 3)
    server.pages["/page-2"] = Reply(status=404)
    ended = mine.run(
        *("crawl", "site", "-o", "-:jl"),
        seeds=server.url,
        DOWNLOAD_DELAY=0.3,
        DOWNLOADER_MIDDLEWARES='{"mine.Noop": 543}',
        ITEM_PIPELINES='{"mine.Same": 300, "mine.Copy": 400, "mine.Dict": 500}',
        ADDONS="{}",
    )
    assert min(gaps(server.log)) > 0.25
    pages = mine.export("pages")
    assert [page["extra"] for page in pages] == [{"seen": True}] * 3
    assert sorted(ended.records(), key=lambda page: page["url"]) == pages
    assert mine.raw_pages().keys() == {page["html_sha256"] for page in pages}


@pytest.mark.slow
def test_a_repository_survives_being_made_a_dict(mine, github):
    add_list(github, "ann/awesome-things", "bo/jar")
    mine.use(github).crawl("ann/awesome-things", source="api", ITEM_PIPELINES='{"mine.Dict": 1}')
    assert [repo["extra"] for repo in mine.repos().values()] == [{"seen": True}] * 2
    assert [link["target"] for link in mine.export("links")] == ["bo/jar"]


@pytest.mark.slow
def test_a_pipeline_that_raises_shows_its_traceback_once(mine, server):
    add_pages(server, 3)
    log = mine.start("crawl", "site", seeds=server.url, ITEM_PIPELINES='{"mine.Broken": 1}').wait(0)
    assert log.err.count("Traceback") == 1 and "3 error in an item pipeline" in log.err


FORGETFUL = """
TITLES = open("titles.txt", "w")

class Forgetful:
    def open_spider(self):
        self.urls = open("urls.txt", "w")

    def process_item(self, item):
        print(item["url"], file=self.urls)
        print(item["title"], file=TITLES)
        return item
"""


@pytest.mark.slow
def test_files_that_a_pipeline_never_closes_are_flushed_as_in_stock_scrapy(project, server):
    add_pages(server, 3)
    (project.folder / "forgetful.py").write_text(FORGETFUL)
    pipelines = '{"forgetful.Forgetful": 1}'
    project.start("crawl", "site", seeds=server.url, ITEM_PIPELINES=pipelines).wait(0)
    for name in ("urls.txt", "titles.txt"):
        assert len((project.folder / name).read_text().splitlines()) == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "path", "pages", "raw_pages"),
    [
        ("ITEM_PIPELINES", "crawler.pipelines.dedupe.DedupePipeline", 3, 2),
        ("ITEM_PIPELINES", "crawler.pipelines.raw_html.RawHtmlPipeline", 2, 0),
        ("SPIDER_MIDDLEWARES", "crawler.middlewares.scope.ScopeMiddleware", 4, 4),
    ],
)
def test_turning_a_part_off_does_what_its_name_says(
    project, server, new_server, setting, path, pages, raw_pages
):
    other = new_server()
    other.pages["/"] = html(title="Another host")
    server.pages |= {"/": html("/a", "/b", other.url), "/deep": html(title="Deep")}
    server.pages |= dict.fromkeys(("/a", "/b"), html("/deep"))
    project.crawl_site(server.url, DEPTH_LIMIT=1, **{setting: json.dumps({path: None})})
    assert (len(project.export("pages")), len(project.raw_pages())) == (pages, raw_pages)


SUBCLASS = """
import scrapy
from crawler.spiders.site import SiteSpider

class Shop(SiteSpider):
    name = "shop"
    colour = "red"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {"mine.Noop": 543}}

    async def parse(self, response, **kwargs):
        async for output in super().parse(response):
            yield output
        yield {"title": response.css("title::text").get(), "tag": response.meta.get("tag")}
        if response.meta["depth"] == 0:
            yield response.follow("/tagged", meta={"tag": self.colour}, headers={"X-Tag": "1"})
            yield response.follow("/once", self.api, meta={"deltafetch_key": "v1"})
            yield scrapy.FormRequest(
                response.urljoin("/api"), formdata={"q": "x"}, callback=self.api, cb_kwargs={"n": 1}
            )
            self.crawler.engine.crawl(response.follow("/aside", self.api))

    def api(self, response, n=0):
        yield {"title": response.text, "tag": n}
"""


def test_a_subclass_can_send_any_request(mine, server):
    padding = " ".join(str(n * n) for n in range(9000))
    server.pages |= {
        "/": Reply(html(title="Home", text=padding), gzip=True),
        "/tagged": Reply.redirect("/moved"),
        "/moved": html(title="Moved"),
        **{f"/{name}": name for name in ("api", "aside", "once")},
    }
    (mine.folder / "shop.py").write_text(SUBCLASS)
    command = ("runspider", "shop.py", "-o", "-:jl")
    items = mine.run(*command, seeds=server.url, colour="blue").records()
    assert {item["title"]: item["tag"] for item in items if "tag" in item} == {
        "Home": None,
        "Moved": "blue",
        "api": 1,
        "aside": 0,
        "once": 0,
    }
    visits = {visit.path: visit for visit in server.log}
    assert (visits["/api"].method, visits["/api"].body) == ("POST", b"q=x")
    assert visits["/moved"].headers["X-Tag"] == "1"
    assert [page["title"] for page in mine.export("pages")] == ["Home", "Moved"]
    assert mine.outcomes(server.url)["/api"]["outcome"] == "ok"

    server.log.clear()
    mine.run(*command, seeds=server.url, colour="blue")
    assert "/api" in server.paths() and "/once" not in server.paths()


def test_referer_works_when_asked_for_and_ignored_settings_say_so(project, server):
    add_pages(server, 1)
    log = project.crawl_site(server.url, REFERER_ENABLED=True, HTTPERROR_ALLOW_ALL=True).err
    assert server.log[-1].headers["Referer"] == f"{server.url}/"
    assert "HTTPERROR_ALLOW_ALL has no effect" in log


SCRIPT = """
import sys, crawler
from scrapy.crawler import CrawlerProcess
from scrapy.utils.project import get_project_settings

live, dead = sys.argv[1:]
settings = {"DATA_DIR": "mine", "DOWNLOAD_DELAY": 0, "PAGE_PROCESSOR_WORKERS": 1}
summary = crawler.crawl("site", seeds=[live], exclude=["page-1"], settings=settings)
print(summary.finished, summary.outcomes["ok"], summary.stats["item_scraped_count"])
print([hit.url for hit in crawler.Catalog("mine", auto_refresh=False).search("rhubarb")])
for arguments in ({"seeds": [dead]}, {"seed": live}):
    try:
        crawler.crawl("site", settings=settings, **arguments)
    except crawler.CrawlerError as error:
        print(error.exit_code, error)

process = CrawlerProcess(get_project_settings())
process.settings.setdict(settings, "cmdline")
running = process.create_crawler("site")
process.crawl(running, seeds=[dead]).addErrback(lambda failure: print(failure.value))
process.start()
print(running.stats.get_value("finish_reason"))
"""


@pytest.mark.slow
def test_a_script_can_crawl_again_and_again_and_hears_of_a_dead_seed(project, server):
    add_pages(server, 2)
    server.pages["/page-0"] = html(text="rhubarb")
    dead = f"{server.url}/nothing"
    ended = subprocess.run(
        [sys.executable, "-c", SCRIPT, server.url, dead],
        cwd=project.folder,
        env=project.env,
        capture_output=True,
        text=True,
    )
    no_seed = f"No seed could be read. {dead}: gone (HTTP 404)"
    assert ended.stdout.splitlines() == [
        "True 2 2",
        str([f"{server.url}/page-0"]),
        f"1 {no_seed}",
        f"2 Unknown argument 'seed': site takes {', '.join(SiteSpider.arguments)}.",
        no_seed,
        "failed",
    ], ended.stderr


OWN_PROJECT = """
from scrapy import Request
from crawler.spiders.site import SiteSpider

SPIDER_MODULES = ["own"]
DOWNLOADER_MIDDLEWARES = {"own.Retitle": 543}
SPIDER_MIDDLEWARES = {"own.NoSecondPage": 543}
ITEM_PIPELINES = {"mine.Dict": 300}

class Reviews(SiteSpider):
    name = "reviews"

    def review(self, response):
        pass

class Retitle:
    def process_response(self, request, response):
        return response.replace(body=response.body.replace(b"<title>", b"<title>My "))

class NoSecondPage:
    async def process_spider_output(self, response, result):
        async for output in result:
            if not (isinstance(output, Request) and output.url.endswith("page-1")):
                yield output
"""


def test_in_a_users_own_project_their_components_see_html_and_add_to_ours(mine, server):
    add_pages(server, 2, gzip=True)
    (mine.folder / "own.py").write_text(OWN_PROJECT)
    mine.env["SCRAPY_SETTINGS_MODULE"] = "own"
    mine.start("crawl", "reviews", seeds=server.url).wait(0)
    pages = {page["title"]: page for page in mine.export("pages")}
    assert pages.keys() == {"My Page", "My /page-0"}
    assert pages["My /page-0"]["extra"] == {"seen": True}
    assert b"<title>My " in mine.raw_pages()[pages["My /page-0"]["html_sha256"]]
