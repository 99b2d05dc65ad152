"""A server, or a proxy, that refuses some requests or all of them."""

from collections import Counter

import pytest

from tests.harness import add_pages, free_port, gaps
from tests.standin import Reply, html

pytestmark = pytest.mark.slow

ONE_AT_A_TIME = {"CONCURRENT_REQUESTS": 1}
PLAIN_SPIDER = """
import scrapy
class Plain(scrapy.Spider):
    name = "plain"
    async def start(self):
        for number in range(8):
            yield scrapy.Request(f"{self.seed}/{number}", %s)
    def parse(self, response):
        print(response.status)
    def failed(self, failure):
        print(failure.value.response.status)
"""


def counts(project):
    outcomes = (each["outcome"] for each in project.export("outcomes"))
    return Counter(outcome for outcome in outcomes if outcome != "skipped")


def test_a_url_that_is_always_limited_stops_pausing_its_host(project, server):
    add_pages(server, 3)
    server.pages["/page-0"] = Reply(status=429, headers={"Retry-After": "1"})
    server.pages["/page-2"] = html("/deeper/0")
    server.pages |= {f"/deeper/{n}": html(f"/deeper/{n + 1}") for n in range(3)}
    project.crawl_site(server.url, **ONE_AT_A_TIME)
    assert project.outcomes(server.url)["/page-0"]["reason"] == "rate limited (HTTP 429)"
    assert counts(project)["ok"] == 6
    paths = server.paths()
    assert min(gaps([visit for visit in server.log if visit.path == "/page-0"])) >= 1
    assert paths.count("/page-0") == 8 and paths.count("/page-2") == 2
    # The rest of the site did not wait for its last tries.
    assert paths[-1] == "/page-0"


def test_a_page_that_keeps_losing_the_race_for_a_quota_does_not_fail(project, server):
    add_pages(server, 10)
    served = []

    def one_a_pause(visit):
        if "page" not in visit.path:
            return None
        if served and visit.time - served[-1] < 0.9:
            return Reply(status=429, headers={"Retry-After": "1"}, delay=0.05)
        served.append(visit.time)
        return None

    server.intercept = one_a_pause
    project.crawl_site(server.url, CONCURRENT_REQUESTS_PER_DOMAIN=16)
    assert counts(project) == {"ok": 11}


def test_a_host_that_limits_everything_ends_the_run_and_keeps_the_queue(project, server):
    add_pages(server, 20)
    refusal = Reply(status=429, headers={"Retry-After": "1"})
    server.intercept = lambda visit: refusal if len(server.paths()) > 1 else None
    ended = project.crawl_site(server.url, OUTAGE_TIMEOUT=2, code=1, **ONE_AT_A_TIME)
    assert "answers every request with a rate limit" in ended.err
    assert counts(project) == {"ok": 1, "queued": 20}


def test_a_host_that_forbids_everything_ends_the_run_and_keeps_the_queue(project, server):
    add_pages(server, 50)
    server.intercept = lambda visit: Reply(status=403) if len(server.paths()) > 6 else None
    ended = project.crawl_site(server.url, OUTAGE_TIMEOUT=1, code=1, **ONE_AT_A_TIME)
    assert "HTTP 403 to everything" in ended.err.partition("Error:")[2]
    project.crawl_site(server.url, OUTAGE_TIMEOUT=0, code=1)
    assert counts(project) == {"ok": 6, "failed": 2, "queued": 43}
    server.intercept = None
    project.crawl_site(server.url)
    assert counts(project) == {"ok": 49, "failed": 2}


def test_a_forbidden_section_is_no_block(project, server):
    add_pages(server, 40, status=403)
    project.crawl_site(server.url, CONCURRENT_REQUESTS_PER_DOMAIN=8)
    assert counts(project) == {"ok": 1, "failed": 40}
    assert len(server.paths()) <= 41 + 2


@pytest.mark.parametrize(
    ("provision", "answers"),
    [("", 0), ("errback=self.failed", 8), ("meta={'handle_httpstatus_list': [403]}", 8)],
)
def test_a_spider_that_handles_403_gets_them_all(project, server, provision, answers):
    server.intercept = lambda visit: Reply(status=403)
    (project.folder / "plain.py").write_text(PLAIN_SPIDER % provision)
    running = project.start("runspider", "plain.py", seed=server.url, JOBDIR="j", OUTAGE_TIMEOUT=0)
    ended = running.wait(0 if answers else 1)
    assert ended.out.split() == ["403"] * answers
    assert ("HTTP 403 to everything" in ended.err) == (not answers)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_dead_proxy_is_named_without_its_password(project, server, scheme):
    proxy = f"127.0.0.1:{free_port()}"
    project.env[f"{scheme}_proxy"] = f"http://ann:hunter2@{proxy}"
    ended = project.crawl_site(f"{scheme}://127.0.0.1:{server.port}", OUTAGE_TIMEOUT=0, code=1)
    assert f"the proxy {proxy} does not work (connection refused)" in ended.err
    assert "hunter2" not in ended.err and counts(project) == {"queued": 1}


def test_a_proxy_that_starts_to_want_a_login_fails_no_host(project, new_server):
    proxy, first, *others = (new_server() for _ in range(4))
    proxy.pages[f"{first.url}/"] = html(*(other.url for other in others))
    proxy.intercept = lambda visit: None if f"{first.url}/" in visit.path else Reply(status=407)
    project.env["http_proxy"] = proxy.url
    ended = project.crawl_site(first.url, domains="127.0.0.1", OUTAGE_TIMEOUT=1, code=1)
    assert f"the proxy 127.0.0.1:{proxy.port} does not work (HTTP 407)" in ended.err
    assert counts(project) == {"ok": 1, "queued": 2}
