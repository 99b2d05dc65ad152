"""With no kill, a spider under the add-on gets what stock Scrapy gives it."""

from collections import Counter
from statistics import mean

import psycopg
import pytest

from tests.e2e.theirs import FOLLOWER, lines, stat, write
from tests.harness import add_pages, free_port, gaps
from tests.standin import Reply, html

CRAWL = ("crawl", "mine", "-O", "items.jl")
EITHER_QUEUE = pytest.mark.parametrize("jobdir", [None, "job"])
BY_NUMBER = """
    async def start(self):
        for number in range(30):
            yield scrapy.Request(f"{URL}/page-{number}", errback=self.failed)

    def parse(self, response):
        yield {"status": response.status}

    def failed(self, failure):
        yield {"status": failure.type.__name__}
"""


@pytest.fixture
def project(project):
    """With the add-on's own defaults, the throttle included."""
    project.settings.clear()
    return project


def statuses(project):
    return Counter(item["status"] for item in lines(project))


@pytest.mark.slow
def test_their_database_is_never_written_to(project, postgres, server):
    add_pages(server, 2)
    url = postgres.new_database()
    write(project, server, FOLLOWER, f"DATABASE_URL = {url!r}\n")
    for jobdir in (None, None, "job"):
        project.run(*CRAWL, JOBDIR=jobdir)
        assert len(lines(project)) == 3
    assert "job: finished" in project.run("status", JOBDIR="job").out
    project.run("status", code=1)
    with psycopg.connect(url) as db:
        assert not db.execute("SELECT 1 FROM pg_namespace WHERE nspname ~ 'awesome'").fetchall()


@pytest.mark.slow
@pytest.mark.parametrize("claim", ["-s", "JOB_NAME"])
def test_a_shared_queue_in_postgres_is_found_again(project, postgres, server, claim):
    paths = add_pages(server, 5)
    url = postgres.new_database()
    write(project, server, FOLLOWER, f"DATABASE_URL = {url!r}\n")
    first = {"DATABASE_URL": url} if claim == "-s" else {"JOB_NAME": "mine"}
    project.run(*CRAWL, CLOSESPIDER_PAGECOUNT=2, **first)
    project.run(*CRAWL)
    assert sorted(server.paths()) == ["/", *paths]
    assert project.run("status", "--json").records()[0]["state"] == "finished"


def test_a_start_that_raises_keeps_what_it_yielded(project, server):
    add_pages(server, 3)
    start = "    async def start(self):\n        yield scrapy.Request(URL)\n        1 / 0\n"
    write(project, server, start + FOLLOWER)
    ended = project.start(*CRAWL, JOBDIR="job").wait(1, timeout=60)
    assert len(lines(project)) == 4
    assert ended.err.splitlines()[-1].endswith(
        "start() raised ZeroDivisionError('division by zero')."
    )


@pytest.mark.slow
@pytest.mark.parametrize("broken", [Reply(status=500), Reply(status=503), Reply(fault="reset")])
def test_broken_pages_do_not_slow_their_host(project, server, broken):
    paths = add_pages(server, 40)
    server.pages |= dict.fromkeys(paths[10:22], broken)
    write(project, server, FOLLOWER, "CONCURRENT_REQUESTS_PER_DOMAIN = 1\nLOG_LEVEL = 'INFO'\n")
    log = project.start(*CRAWL, JOBDIR="job", ROBOTSTXT_OBEY=True).wait(0).err
    assert len(lines(project)) == 29
    assert stat(log, "throttle/backoffs") <= 4
    assert len([path for path in server.paths() if path not in paths[10:22]]) == 29


@pytest.mark.slow
@pytest.mark.parametrize("first", [0, 10])
@pytest.mark.parametrize("status", [500, 403])
def test_an_api_that_fails_for_some_ids_and_unknown_paths_is_not_down(
    project, server, first, status
):
    good = [f"/page-{number}" for number in range(30) if not first <= number < first + 6]
    server.intercept = lambda visit: Reply("{}") if visit.path in good else Reply(status=status)
    body = BY_NUMBER.replace(", errback=self.failed", "")
    write(project, server, body, "CONCURRENT_REQUESTS = 1\n")
    project.run(*CRAWL, JOBDIR="job")
    assert statuses(project) == {200: 24}


@pytest.mark.slow
def test_a_host_that_goes_down_is_waited_for_with_a_warning(project, server):
    add_pages(server, 30)

    def down_until_probed_twice(visit):
        probes = len(server.paths()) - len(set(server.paths()))
        return Reply(status=503) if len(server.log) > 5 and probes < 2 else None

    server.intercept = down_until_probed_twice
    write(project, server, BY_NUMBER, "CONCURRENT_REQUESTS = 1\n")
    assert "Waiting: Can't read" in project.run(*CRAWL).err
    assert statuses(project) == {200: 30}


@pytest.mark.slow
def test_errbacks_get_scrapys_own_error_from_a_dead_host(project, server):
    body = BY_NUMBER.replace("{URL}", f"http://127.0.0.1:{free_port()}")
    write(project, server, body, "OUTAGE_TIMEOUT = 0\n")
    project.run(*CRAWL, JOBDIR="job")
    assert statuses(project) == {"DownloadConnectionRefusedError": 30}


@pytest.mark.slow
def test_slow_pages_do_not_slow_the_rest_unless_the_throttle_is_asked_for(project, server):
    add_pages(server, 8, delay=0.4)
    write(project, server, FOLLOWER, "LOG_LEVEL = 'INFO'\n")
    assert "'throttle/delay_max': 0.0" in project.run(*CRAWL).err
    assert "'throttle/delay_max': 0.0," not in project.run(*CRAWL, AUTOTHROTTLE_ENABLED=True).err


@EITHER_QUEUE
def test_a_subclass_keeps_its_attributes(project, server, jobdir):
    add_pages(server, 2)
    body = """
    def parse(self, response):
        yield Waiting(3, None, url=URL + "/page-0", callback=self.waited)
        yield Waiting(4, lambda: 5, url=URL + "/page-1", callback=self.waited)

    def waited(self, response):
        request = response.request
        yield {"seconds": request.seconds, "until": request.until and request.until()}

class Waiting(scrapy.Request):
    def __init__(self, seconds, until, **kwargs):
        self.seconds, self.until = seconds, until
        super().__init__(**kwargs)
"""
    write(project, server, body, "ROBOTSTXT_OBEY = True\n")
    project.run(*CRAWL, JOBDIR=jobdir)
    assert {item["seconds"]: item["until"] for item in lines(project)} == {3: None, 4: 5}


@pytest.mark.parametrize("status", [429, 403])
def test_their_middleware_sees_a_refusal_first(project, server, status):
    add_pages(server, 20)
    uses = Counter()

    def five_a_key(visit):
        uses[visit.headers.get("Key")] += 1
        return Reply(status=status) if uses[visit.headers.get("Key")] > 5 else None

    server.intercept = five_a_key
    middleware = f"""
class Keys:
    key = 0

    def process_request(self, request):
        request.headers["Key"] = str(self.key)

    def process_response(self, request, response):
        if response.status != {status}:
            return response
        self.key += 1
        return request.replace(dont_filter=True)
"""
    settings = "DOWNLOADER_MIDDLEWARES = {'spider.Keys': 543}\nLOG_LEVEL = 'INFO'\n"
    write(project, server, FOLLOWER + middleware, settings)
    log = project.run(*CRAWL, JOBDIR="job").err
    assert len(lines(project)) == 21 and "backoff/pauses" not in log


def test_requests_that_cant_be_stored_are_kept_in_memory(project, server):
    add_pages(server, 4)
    server.script("/page-0", Reply(status=500))
    server.script("/page-1", Reply.redirect("/page-3"))
    server.script("/page-2", Reply(status=429, headers={"Retry-After": "1"}))
    body = """
    def parse(self, response):
        for number in (0, 1, 2, 2):
            loader = scrapy.loader.ItemLoader({}, response=response)
            yield response.follow(f"/page-{number}", self.load, cb_kwargs={"loader": loader})

    def load(self, response, loader):
        loader.add_value("path", response.url[-6:])
        yield loader.load_item()

import scrapy.loader
"""
    write(project, server, body)
    assert project.run(*CRAWL, JOBDIR="job").err.count("kept in memory") == 1
    assert sorted(item["path"][0] for item in lines(project)) == ["page-0", "page-2", "page-3"]
    assert "job: finished" in project.run("status", JOBDIR="job").out


@pytest.mark.slow
def test_a_retry_that_has_gained_a_browsers_page_is_kept_in_memory(project, server):
    server.pages["/"] = html()
    server.script("/", Reply(status=500))
    middleware = """
class Browser:
    def process_request(self, request):
        request.meta.setdefault("playwright_page", lambda: "open")
"""
    write(project, server, FOLLOWER + middleware, "DOWNLOADER_MIDDLEWARES = {'spider.Browser': 1}")
    project.run(*CRAWL, JOBDIR="job")
    assert len(lines(project)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("chooser", ["the spider", "a middleware"])
def test_each_download_slot_has_its_own_pace(project, server, chooser):
    add_pages(server, 30, delay=0.5)
    choice = 'request.meta["download_slot"] = "proxy-" + request.url[-1]'
    method = "process_request" if chooser == "a middleware" else "unused"
    body = f"""
    async def start(self):
        for number in range(20):
            request = scrapy.Request(f"{{URL}}/page-{{number}}")
            {choice if chooser == "the spider" else ""}
            yield request

    def parse(self, response):
        yield {{"status": response.meta["download_slot"]}}

class Rotate:
    def {method}(self, request):
        {choice}
"""
    settings = "DOWNLOADER_MIDDLEWARES = {'spider.Rotate': 610}\nDOWNLOAD_DELAY = 0.6\n"
    write(project, server, body, settings + "CONCURRENT_REQUESTS_PER_DOMAIN = 1\n")
    project.run(*CRAWL, JOBDIR="job", DOWNLOAD_DELAY_JITTER=0)
    assert statuses(project) == {f"proxy-{digit}": 2 for digit in range(10)}
    assert max(visit.concurrent for visit in server.log) >= 4
    by_slot = [[each for each in server.log if each.path[-1] == digit] for digit in "0123456789"]
    assert mean(gaps(visits)[0] for visits in by_slot) >= 0.55


def test_settings_that_scrapy_runs_with_are_not_refused(project, server):
    server.pages |= {"/": html(f"http://api.shop.localhost:{server.port}/x"), "/x": html()}
    settings = """
DOWNLOAD_SLOTS = {"127.0.0.1": {"randomize_delay": True, "throttle": False}}
DATA_DIR = None
DEPTH_LIMIT = 5
CLOSESPIDER_TIMEOUT_NO_ITEM = 0
MEMUSAGE_WARNING_MB = -1
"""
    # Not every system resolves the names under localhost.
    body = """
    allowed_domains = ["127.0.0.1", "shop.localhost"]

import scrapy.resolver
scrapy.resolver.dnscache["api.shop.localhost"] = "127.0.0.1"
"""
    write(project, server, FOLLOWER + body, settings)
    project.run(*CRAWL, JOBDIR="job")
    assert server.paths() == ["/", "/x"]


@pytest.mark.slow
def test_another_reactor_turns_the_add_on_off_with_a_warning(project, server):
    server.pages["/"] = html()
    write(project, server, FOLLOWER, "TWISTED_REACTOR = None\nFORCE_CRAWLER_PROCESS = True\n")
    assert "It is off" in project.start(*CRAWL).wait(0).err
    assert len(lines(project)) == 1


@EITHER_QUEUE
def test_an_unreadable_robots_txt_is_one_line_and_exit_1(project, server, jobdir):
    server.pages |= {"/": html(), "/robots.txt": Reply(status=500)}
    write(project, server, FOLLOWER, "ROBOTSTXT_OBEY = True\nOUTAGE_TIMEOUT = 0\n")
    log = project.run(*CRAWL, JOBDIR=jobdir, code=1).err
    (error,) = [line for line in log.splitlines() if " WARNING: " not in line]
    assert "robots.txt: HTTP 500" in error and not server.paths()
