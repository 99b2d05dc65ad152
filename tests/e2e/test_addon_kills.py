"""What other people's projects have, through one kill or a full disk."""

import gzip
import json
import re
from xml.etree import ElementTree

import pytest

from tests.e2e.test_released_formats import release  # noqa: F401
from tests.e2e.theirs import FOLLOWER, lines, stat, write
from tests.harness import ROOT, add_pages
from tests.services import wait_until
from tests.standin import Reply, html

SETTINGS = "JOBDIR = 'job'\nCONCURRENT_REQUESTS = 1\n"
CRAWL = ("crawl", "mine", "-O", "items.jl")
ALL_PATHS = {"", *(f"page-{number}" for number in range(30))}


def kill_at(project, server, path, *command, unqueued=0):
    """Kill a crawl as it waits for `path`, once the requests before that are committed."""
    server.script(path, Reply(fault="hang"))
    running = project.start(*command)
    server.wait_for(lambda: path in server.paths())
    wait_until(lambda: done(project) >= len(server.paths()) - 1 - unqueued)
    running.kill()


def done(project):
    (status,) = project.run("status", "--json", JOBDIR="job").records()
    return sum(status[name] for name in ("ok", "failed", "gone", "moved"))


def paths_of(items):
    return {item["path"] for item in items}


@pytest.mark.slow
def test_a_start_that_reads_its_unfinished_rows(project, server):
    server.pages["/"] = html()
    body = """
    async def start(self):
        done = open("items.jl").read() if __import__("os").path.exists("items.jl") else ""
        for row in range(10):
            if f'"row": {row}' not in done:
                yield scrapy.Request(URL + "/", cb_kwargs={"row": row}, dont_filter=True)
                # So that the kill comes before the rest are queued.
                while row == 5 and not done:
                    await __import__("asyncio").sleep(1)

    def parse(self, response, row):
        yield {"row": row}
"""
    write(project, server, body, SETTINGS)
    running = project.start(*CRAWL)
    server.wait_for(6)
    wait_until(lambda: done(project) == 6)
    running.kill()
    project.run(*CRAWL)
    assert sorted(item["row"] for item in lines(project)) == list(range(10))


@pytest.mark.slow
def test_an_errback_that_yields_a_start_request_again(project, server):
    add_pages(server, 30)
    refused = Reply(status=404)
    server.script("/", refused, refused, Reply(fault="hang"), refused, refused)
    body = """
    async def start(self):
        yield scrapy.Request(URL + "/", errback=self.again, dont_filter=True)

    def again(self, failure):
        yield failure.request.copy()
"""
    write(project, server, body + FOLLOWER, SETTINGS)
    running = project.start(*CRAWL)
    server.wait_for(3)
    wait_until(lambda: done(project) == 2)
    running.kill()
    project.run(*CRAWL)
    assert paths_of(lines(project)) == ALL_PATHS


def test_any_local_feed_is_whole_and_stats_and_batches_go_on(project, server):
    add_pages(server, 30)
    feeds = {
        "items.json": {"overwrite": True},
        "items.xml": {},
        "at-%(time)s.json": {},
        "items.gz": {
            "format": "jsonl",
            "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"],
        },
        "batch-%(batch_id)d.json": {"batch_item_count": 7},
        "lines-%(batch_id)d.jl": {"batch_item_count": 7},
    }
    write(project, server, FOLLOWER, f"{SETTINGS}FEEDS = {feeds}\nLOG_LEVEL = 'INFO'\n")
    kill_at(project, server, "/page-15", "crawl", "mine")
    log = project.run("crawl", "mine").err

    folder = project.folder
    (timed,) = folder.glob("at-*")
    for name in ("items.json", timed):
        assert sorted(item["path"] for item in read_json(folder / name)) == sorted(ALL_PATHS)
    assert len(ElementTree.parse(folder / "items.xml").getroot()) == 31
    assert len(gzip.decompress((folder / "items.gz").read_bytes()).splitlines()) == 31
    batches = [read_json(path) for path in sorted(folder.glob("batch-*"))]
    assert [len(batch) for batch in batches] == [7, 7, 7, 7, 3]
    assert [lines(project, path) for path in sorted(folder.glob("lines-*"))] == batches
    assert stat(log, "item_scraped_count") == 31 and "can lose items" not in log

    # As after `scrapy retry`: a finished job's feed keeps what it has.
    project.run("crawl", "mine")
    assert paths_of(read_json(folder / "items.json")) == ALL_PATHS


def read_json(path):
    return json.loads(path.read_text())


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["CLOSESPIDER_ITEMCOUNT", "CLOSESPIDER_PAGECOUNT"])
def test_a_limit_holds_through_a_kill_and_starts_again_after_a_stop(project, server, limit):
    add_pages(server, 30, delay=0.03)
    write(project, server, FOLLOWER, f"{SETTINGS}{limit} = 10\n")
    kill_at(project, server, "/page-6", *CRAWL)
    project.run(*CRAWL)
    # Under Scrapy too, what is in flight at the limit still gives its item.
    assert 10 <= len(lines(project)) <= 12
    project.run(*CRAWL)
    assert 20 <= len(lines(project)) <= 24


def manuals_pipeline():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/addon.md").read_text(), re.S)
    return next(block for block in blocks if "before_commit" in block)


@pytest.mark.slow
def test_the_manuals_buffering_pipeline_loses_nothing(project, server):
    add_pages(server, 30)
    settings = SETTINGS + "ITEM_PIPELINES = {'spider.JsonWriterPipeline': 1}\n"
    write(project, server, FOLLOWER + manuals_pipeline(), settings)
    kill_at(project, server, "/page-15", "crawl", "mine")
    assert not project.run("crawl", "mine").err
    assert paths_of(lines(project, "items.jsonl")) == ALL_PATHS


@pytest.mark.slow
def test_nothing_is_acknowledged_when_before_commit_fails(project, server):
    add_pages(server, 30)
    settings = SETTINGS + "ITEM_PIPELINES = {'spider.JsonWriterPipeline': 1}\n"
    write(project, server, FOLLOWER + manuals_pipeline().replace(".flush()", ".flsh()"), settings)
    assert "before_commit raised" in project.start("crawl", "mine").wait(1).err
    assert done(project) == 0


@pytest.mark.slow
def test_a_resume_warns_of_pipelines_and_browsers_and_waits_for_a_login(project, server):
    add_pages(server, 30)
    server.pages["/login"] = Reply(html(), delay=0.5)
    body = """
    async def start(self):
        await self.crawler.engine.download_async(scrapy.Request(URL + "/login"))
        yield scrapy.Request(URL + "/")

class Buffering:
    def close_spider(self): ...
"""
    settings = f"""{SETTINGS}ITEM_PIPELINES = {{"spider.Buffering": 1}}
DOWNLOAD_HANDLERS = {{"https": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"}}
"""
    write(project, server, FOLLOWER + body, settings)
    kill_at(project, server, "/page-15", *CRAWL, unqueued=1)
    server.log.clear()
    log = project.run(*CRAWL, CONCURRENT_REQUESTS=8).err
    assert "does not keep the browser's cookies" in log and "that Buffering held back" in log
    assert server.log[0].path == "/login" and server.log[1].time - server.log[0].time >= 0.45


@pytest.mark.slow
def test_a_request_in_memory_is_made_again_by_its_parent(project, server):
    server.pages |= {f"/{number}": html() for number in range(4)} | {"/": html()}
    body = """
    def parse(self, response):
        yield response.follow("/3", self.stored, priority=1)
        yield response.follow("/0", lambda page: self.onward(page, 1))

    def onward(self, response, number):
        yield {"path": response.url[-1]}
        if number < 3:
            yield response.follow(f"/{number}", lambda page: self.onward(page, number + 1))

    def stored(self, response):
        yield {"path": "stored"}
"""
    write(project, server, body, "JOBDIR = 'job'\n")
    server.script("/2", Reply(fault="hang"))
    running = project.start(*CRAWL)
    server.wait_for(5)
    wait_until(lambda: done(project) == 1)
    running.kill()
    project.run(*CRAWL)
    assert paths_of(lines(project)) == {"0", "1", "2", "stored"}
    assert (server.paths().count("/"), server.paths().count("/3")) == (2, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["items.jl", "items.json"])
def test_a_full_disk_is_one_line_and_costs_nothing(project, server, small_disk, name):
    folder, resize = small_disk
    add_pages(server, 30)
    write(project, server, FOLLOWER.replace("'two", "50_000 * 'x' + 'two"), SETTINGS)
    command = ("crawl", "mine", "-O", folder / name)
    for size in ("16k", "1m"):
        resize(size)
        (line,) = project.run(*command, JOBDIR=folder / "job", code=1).err.splitlines()
        assert f"Can't write {folder}" in line
    resize("16m")
    project.run(*command, JOBDIR=folder / "job")
    items = lines(project, folder / name) if name.endswith("jl") else read_json(folder / name)
    assert paths_of(items) == ALL_PATHS


@pytest.mark.slow
@pytest.mark.parametrize("release", ["b590dbb"], indirect=True)  # The first with the add-on.
def test_a_job_that_a_release_paused_goes_on(project, server, release):  # noqa: F811
    paths = add_pages(server, 30)
    write(project, server, FOLLOWER, SETTINGS)
    today = project.env["PYTHONPATH"]
    project.env["PYTHONPATH"] = f"{release}:{project.folder}"
    project.run(*CRAWL, CLOSESPIDER_PAGECOUNT=10)
    project.env["PYTHONPATH"] = today
    project.run(*CRAWL)
    assert sorted(server.paths()) == sorted(["/", *paths])
    assert sorted(item["path"] for item in lines(project)) == sorted(ALL_PATHS)
