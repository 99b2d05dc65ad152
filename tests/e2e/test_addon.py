"""Any spider, in anyone's project, with only the add-on's line."""

import csv
import signal
from collections import Counter

import pytest

from crawler.engine.lease import FATAL_CRASHES
from crawler.storage import Storage
from tests.e2e.theirs import FOLLOWER, lines, write
from tests.harness import add_pages, robots
from tests.standin import Reply, html


def test_a_request_and_a_login_come_whole_through_a_kill(any_project, server):
    server.pages |= {
        "/": Reply(html(), headers={"Set-Cookie": "csrf=1"}),
        "/login": Reply(status=302, headers={"Location": "/home", "Set-Cookie": "user=ann"}),
        "/home": html(),
        "/order": html(),
    }
    server.script("/order", Reply(fault="hang"))
    body = """
    def parse(self, response):
        yield scrapy.FormRequest(URL + "/login", formdata={"user": "ann"}, callback=self.home)

    def home(self, response):
        self.state["visits"] = 1
        yield scrapy.Request(
            URL + "/order", self.ordered, "PUT", {"X-Key": b"\\xe9"}, b"\\x00\\xff", {"own": "1"},
            meta={"pair": (1, 2)}, priority=7, cb_kwargs={"day": datetime.date(2026, 1, 2)},
        )
        yield scrapy.Request(URL + "/none", errback=self.failed, priority=-1)

    def ordered(self, response, day):
        pair, priority = response.meta["pair"], response.request.priority
        yield {"got": repr((day, pair, priority, response.meta["depth"], self.state))}

    def failed(self, failure):
        yield {"got": failure.value.response.status}
"""
    # On PostgreSQL a killed worker's leases take long to expire, so there it is only paused.
    number = signal.SIGTERM if "DATABASE_URL" in any_project.settings else signal.SIGKILL
    project = write(any_project, server, body, "JOBDIR = 'job'\nCONCURRENT_REQUESTS = 1\n")
    running = project.start("crawl", "mine", "-O", "items.jl")
    server.wait_for(4)
    running.signal(number).wait()
    project.run("crawl", "mine", "-O", "items.jl")

    assert server.paths() == ["/", "/login", "/home", "/order", "/order", "/none"]
    again = server.log[-2]
    assert (again.method, again.body) == ("PUT", b"\x00\xff")
    assert again.headers["X-Key"].encode(errors="surrogateescape") == b"\xe9"
    assert sorted(again.headers["Cookie"].split("; ")) == ["csrf=1", "own=1", "user=ann"]
    assert [item["got"] for item in lines(project)] == [
        "(datetime.date(2026, 1, 2), (1, 2), 7, 2, {'visits': 1})",
        404,
    ]
    (status,) = project.run("status", "--json", JOBDIR="job").records()
    assert [status[name] for name in ("spider", "state", "ok", "moved", "gone")] == [
        *("mine", "finished", 3, 1, 1)
    ]


@pytest.mark.slow
def test_feeds_hold_every_item_after_ctrl_c_and_a_kill(project, server):
    paths = add_pages(server, 100, delay=0.02)
    write(project, server, FOLLOWER, "JOBDIR = 'job'\nCONCURRENT_REQUESTS = 2\n")
    command = ("crawl", "mine", "-O", "items.jl", "-O", "items.csv")
    running = project.start(*command)
    server.wait_for(30)
    running.signal(signal.SIGINT).wait(0)
    running = project.start(*command)
    server.wait_for(70)
    running.kill()
    # What a power cut can leave.
    for name, torn in (("items.jl", '{"path": "pa'), ("items.csv", 'page-0,"two\n')):
        with (project.folder / name).open("a") as feed:
            feed.write(torn)
    project.run(*command)

    with (project.folder / "items.csv").open(newline="") as table:
        rows = list(csv.DictReader(table))
    for items in (lines(project), rows):
        assert {item["path"] for item in items} == {"", *(path[1:] for path in paths)}
        assert {item["note"] for item in items} == {'two\n"lines"'}
    assert server.paths().count("/") == 1

    server.log.clear()
    assert "has finished before" in project.run(*command).err
    assert server.paths() == ["/"] and len(lines(project)) > 100


@pytest.mark.slow
def test_a_job_that_scrapy_began_is_finished_by_scrapy(project, server):
    paths = add_pages(server, 30, delay=0.02)
    write(project, server, FOLLOWER, "JOBDIR = 'job'\nCONCURRENT_REQUESTS = 1\n")
    command = ("crawl", "mine", "-o", "items.jl")
    project.run(*command, FRONTIER_ENABLED=False, CLOSESPIDER_PAGECOUNT=5)
    assert len(lines(project)) < 20
    assert "Scrapy's own scheduler" in project.run(*command).err
    assert {item["path"] for item in lines(project)} == {"", *(path[1:] for path in paths)}


@pytest.mark.slow
def test_a_request_that_kills_the_process_is_given_up_and_named(project, server):
    add_pages(server, 1)
    write(project, server, "    def parse(self, response):\n        __import__('os')._exit(9)\n")
    project.start("crawl", "mine", JOBDIR="job").wait(9)
    # As after four more such runs.
    with Storage(project.folder / "job").frontier(".") as frontier:
        frontier.execute("UPDATE urls SET crashes = ?", FATAL_CRASHES)
    ended = project.start("crawl", "mine", JOBDIR="job").wait(1)
    assert f"{server.url}/ failed: the crawler died each time" in ended.err


@pytest.mark.slow
def test_it_is_polite_and_guarded_and_one_hosts_429_starves_no_other(project, server, new_server):
    limited, private = new_server("127.0.0.2"), new_server("127.0.0.3")
    limited.intercept = lambda visit: Reply(status=429, headers={"Retry-After": "600"})
    paths = add_pages(server, 20)
    others = [f"{limited.url}/{n}" for n in range(40)]
    (secret := project.folder / "secret.html").write_text(html())
    server.pages["/"] = html(*others, private.url, secret.as_uri(), *paths)
    server.pages["/robots.txt"] = robots("User-agent: *\nDisallow: /page-0")
    write(
        project, server, FOLLOWER, "ROBOTSTXT_OBEY = True\nALLOWED_PRIVATE_HOSTS = ['127.0.0.2']\n"
    )
    running = project.start("crawl", "mine", "-o", "items.jl")
    server.wait_for(20)
    server.wait_for(lambda: "its address is private" in running.err)
    running.signal(signal.SIGTERM).wait(0)
    assert sorted(server.paths()) == sorted(["/", *paths[1:]])
    assert (len(limited.log), private.log) == (1, [])
    assert secret.name not in {item["path"] for item in lines(project)}


@pytest.mark.slow
def test_retries_errbacks_idle_requests_and_retry(project, server, new_server):
    dead = new_server()
    dead.stop()
    add_pages(server, 2)
    server.script("/page-0", Reply(status=503), Reply(status=429, headers={"Retry-After": "1"}))
    server.script("/page-1", *[Reply(status=500)] * 3)
    server.pages["/late"] = html()
    body = f"""
    async def start(self):
        self.crawler.signals.connect(self.idle, scrapy.signals.spider_idle)
        for url in (URL + "/page-0", URL + "/page-1", "{dead.url}/"):
            yield scrapy.Request(url, errback=self.failed)

    def idle(self):
        if not self.state.get("late"):
            self.state["late"] = True
            self.crawler.engine.crawl(scrapy.Request(URL + "/late"))
            raise scrapy.exceptions.DontCloseSpider

    def parse(self, response):
        yield {{"url": response.url, "retries": response.meta.get("retry_times", 0)}}

    def failed(self, failure):
        yield {{"url": failure.request.url, "retries": None}}
"""
    write(project, server, body, "JOBDIR = 'job'\nROBOTSTXT_OBEY = True\n")
    assert "failed in this run: 2." in project.run("crawl", "mine", "-o", "items.jl").err
    assert {item["url"].removeprefix(server.url): item["retries"] for item in lines(project)} == {
        "/page-0": 1,
        "/page-1": None,
        f"{dead.url}/": None,
        "/late": 0,
    }
    assert Counter(server.paths()) == {"/page-0": 3, "/page-1": 3, "/late": 1}
    assert "2 queued again" in project.run("retry", JOBDIR="job").out


@pytest.mark.slow
def test_status_says_where_a_job_would_be_and_minds_no_other_database(project, server):
    server.pages["/"] = html()
    write(project, server, FOLLOWER, "DATABASE_URL = 'sqlite:///items.db'\n")
    assert "-s JOBDIR=FOLDER" in project.run("status", code=1).err
    assert "no job in job." in project.run("retry", JOBDIR="job", code=1).err
    project.run("crawl", "mine", JOBDIR="job")
    assert "job: finished" in project.run("status", JOBDIR="job").out


@pytest.mark.slow
def test_status_gives_their_postgresql_no_catalog(new_project, postgres, server):
    server.pages["/"] = html()
    project = write(new_project("theirs", DATABASE_URL=postgres.new_database()), server, FOLLOWER)
    assert "no job at DATABASE_URL" in project.run("status", code=1).err
    project.run("crawl", "mine")
    (status,) = project.run("status", "--json").records()
    assert (status["state"], status["catalog"]) == ("finished", None)
    with project.storage().hosts() as db:
        assert not db.rows("SELECT 1 FROM pg_tables WHERE tablename = 'repos'")


@pytest.mark.slow
def test_scrapys_settings_work_or_say_that_they_dont(project, server):
    add_pages(server, 3)
    settings = (
        "AUTOTHROTTLE_ENABLED = True\nSCHEDULER_DISK_QUEUE = 'scrapy.squeues.PickleFifoDiskQueue'\n"
        "DOWNLOAD_SLOTS = {'127.0.0.1': {'delay': 0.3, 'jitter': 0}}\n"
        "JOBDIR = 'job'\nDEPTH_LIMT = 1\n"
    )
    write(project, server, FOLLOWER, settings)
    refused = project.run("crawl", "mine", LOG_LEVEL="loud", code=2).err
    assert refused.startswith("Error: LOG_LEVEL='loud'") and refused.count("\n") == 1
    project.run("fetch", server.url)
    assert not (project.folder / "job").exists()
    server.log.clear()
    log = project.run("crawl", "mine", "-o", "-:json", LOG_LEVEL="INFO").err
    for warning in ("AUTOTHROTTLE_ENABLED has no", "SCHEDULER_DISK_QUEUE has no", "DEPTH_LIMT"):
        assert warning in log
    assert "stdout: can lose items" in log and "'frontier/ok': 4" in log
    assert server.log[-1].time - server.log[0].time > 0.85


def test_a_plain_spider_in_our_project_can_log_in(project, server):
    server.pages |= {
        "/login": Reply(status=302, headers={"Location": "/", "Set-Cookie": "user=ann"}),
        "/": lambda visit: Reply(visit.headers.get("Cookie", "a stranger")),
    }
    (project.folder / "plain.py").write_text(
        "import scrapy\n"
        "class Plain(scrapy.Spider):\n"
        "    name = 'plain'\n"
        "    async def start(self):\n"
        f"        yield scrapy.FormRequest('{server.url}/login', formdata={{'user': 'ann'}})\n"
        "    def parse(self, response):\n"
        "        yield {'who': response.text}\n"
    )
    assert project.run("runspider", "plain.py", "-o", "-:jl").records() == [{"who": "user=ann"}]


@pytest.mark.slow
def test_two_workers_share_one_login_and_one_queue(new_project, postgres, server):
    paths = add_pages(server, 60, delay=0.05)
    server.script("/", Reply(server.pages["/"], headers={"Set-Cookie": "user=ann"}, delay=2))
    url = postgres.new_database()
    workers = [
        write(new_project(name, DATABASE_URL=url), server, FOLLOWER) for name in ("one", "two")
    ]
    options = {"CONCURRENT_REQUESTS": 1, "DOWNLOAD_DELAY": 0.05}
    for running in [each.start("crawl", "mine", "-o", "items.jl", **options) for each in workers]:
        running.wait(0)
    assert sorted(server.paths()) == sorted(["/", *paths])
    assert {visit.headers.get("Cookie") for visit in server.log[1:]} == {"user=ann"}
    assert all(map(lines, workers)) and sum(len(lines(each)) for each in workers) == 61
