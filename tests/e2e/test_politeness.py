"""Judged by the server's log. Gaps have lower bounds only, so a busy machine can't fail them."""

import signal
import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate
from statistics import mean, median

import pytest

from crawler.engine.politeness.hosts import Pace
from tests.harness import add_list, add_pages, free_port, gaps, robots
from tests.services import wait_until
from tests.standin import LIMIT_PAGE, Reply, html

# The server stamps a request when it gets to it, which on a busy machine is a little late.
SLACK = 0.85


@pytest.mark.slow
def test_the_defaults_are_one_request_a_second(project, server):
    add_pages(server, 2)
    project.settings.clear()
    ended = project.crawl_site(server.url, LOG_LEVEL="INFO")
    assert [visit.path for visit in server.log][:2] == ["/robots.txt", "/"]
    assert min(gaps(server.log)) >= SLACK
    assert "Telnet console" not in ended.err and "RemoteControl" not in ended.err


@pytest.mark.slow
def test_the_throttle_follows_a_slowdown_and_its_end(project, server):
    add_pages(server, 60)

    def slow_in_the_middle(visit):
        return Reply(html(title=visit.path), delay=0.8 if 15 < len(server.log) <= 25 else 0.01)

    server.intercept = lambda visit: slow_in_the_middle(visit) if "page" in visit.path else None
    project.crawl_site(
        server.url,
        DOWNLOAD_DELAY=0.06,
        ADAPTIVE_THROTTLE_ENABLED=True,
        CONCURRENT_REQUESTS_PER_DOMAIN=8,
    )
    before, slow, after = (median(gaps(server.log[a:b])) for a, b in [(3, 15), (22, 26), (48, 62)])
    assert slow >= 4 * 0.06
    assert 0.06 <= before < slow / 3 and after < slow / 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "refusal",
    [
        lambda: Reply(status=429, headers={"Retry-After": "2"}),
        lambda: Reply(
            status=503, headers={"Retry-After": formatdate(time.time() + 3.1, usegmt=True)}
        ),
        lambda: Reply(LIMIT_PAGE, headers={"Retry-After": "2"}, gzip=True),
    ],
)
def test_a_limit_pauses_the_host_and_costs_no_attempt(project, github, refusal):
    add_list(github, "ann/awesome", "a/limited", "b/other")
    github.pages["/a/limited"] = lambda visit: refusal() if len(github.paths()) < 5 else None
    ended = project.use(github).crawl("ann/awesome", CONCURRENT_REQUESTS=1, RETRY_ENABLED=False)
    assert github.paths()[1:] == ["/a/limited", "/b/other", "/a/limited", "/a/limited"]
    waits = gaps(github.log[2:])
    assert waits[0] >= 2 and waits[2] >= 2
    assert len(project.repos()) == 3
    assert "Waiting until" in ended.err and "paused by a rate limit" in ended.err


@pytest.mark.slow
def test_a_pause_with_no_time_named_survives_a_kill(any_project, github):
    add_list(github, "ann/awesome", "a/limited")
    github.script("/a/limited", Reply(LIMIT_PAGE, status=403))
    running = any_project.use(github).start("crawl", "awesome_lists", seeds="ann/awesome")
    wait_until(lambda: "rate-limit page" in running.err)
    running.kill()
    any_project.crawl("a/limited")
    assert gaps(github.log)[2] >= 5


@pytest.mark.slow
def test_a_hidden_limit_is_learned_and_remembered(project, server):
    add_pages(server, 400)
    accepted = []

    def forty_a_second(visit):
        if len(accepted) >= 40 and visit.time - accepted[-40] < 1:
            return Reply(status=429, headers={"Retry-After": "1"})
        accepted.append(visit.time)
        return None

    server.intercept = forty_a_second
    options = {"DOWNLOAD_DELAY": 0.012, "ADAPTIVE_THROTTLE_ENABLED": True}
    project.crawl_site(server.url, CLOSESPIDER_PAGECOUNT=280, **options)
    server.log.clear()
    project.crawl_site(server.url, **options)
    assert [visit.status for visit in server.log].count(429) <= 1
    assert mean(gaps(server.log)) >= 1 / 42


@pytest.mark.slow
def test_a_paused_or_slow_host_starves_no_other(project, new_server):
    paused, slow, healthy = servers = new_server(), new_server(), new_server()
    add_pages(paused, 50, status=429, headers={"Retry-After": "900"})
    add_pages(slow, 50, fault="hang")
    paths = add_pages(healthy, 50, delay=0.02)
    running = project.start(
        *("crawl", "site"),
        seeds=",".join(server.url for server in servers),
        CONCURRENT_REQUESTS=6,
        CONCURRENT_REQUESTS_PER_DOMAIN=6,
    )
    healthy.wait_for(len(paths) + 1)
    running.signal(signal.SIGINT).wait(0)
    assert len(paused.paths()) <= 7


@pytest.mark.slow
def test_two_jobs_on_one_machine_share_a_hosts_pace(project, server):
    paths = add_pages(server, 24)
    runs = [
        project.start(
            "crawl", "site", seeds=",".join(server.url + p for p in half), DOWNLOAD_DELAY=0.1
        )
        for half in (paths[::2], paths[1::2])
    ]
    for running in runs:
        running.wait(0)
    assert len(server.log) == 28 and mean(gaps(server.log)) >= 0.1


def test_robots_rules_hold_from_the_first_request_and_across_redirects(project, new_server):
    first, second = new_server(), new_server()
    first.pages["/robots.txt"] = Reply.redirect("/rules.txt")
    first.pages["/rules.txt"] = robots(
        "\ufeffUser-agent: *\nDisallow: /\n\nUser-agent: awesome-crawler\nDisallow: /private\n",
        delay=0.3,
    )
    second.pages["/robots.txt"] = robots("User-agent: *\nDisallow: /secret", delay=0.3)
    first.pages |= {"/": html("/near", "/far"), "/near": Reply.redirect("/private/x")}
    first.pages["/far"] = Reply.redirect(f"{second.url}/secret")
    seeds = [first.url, *(f"{first.url}/private/{number}" for number in range(40))]
    project.crawl_site(",".join(seeds), domains="127.0.0.1", CONCURRENT_REQUESTS_PER_DOMAIN=32)
    assert sorted(first.paths()) == ["/", "/far", "/near", "/rules.txt"]
    assert second.log[0].path == "/robots.txt" and not second.paths()
    assert sum(each["outcome"] == "disallowed" for each in project.export("outcomes")) == 42


@pytest.mark.slow
@pytest.mark.parametrize(
    "reply",
    [Reply(status=503), Reply(status=429, headers={"Retry-After": "1"}), Reply(fault="reset")],
)
def test_unavailable_robots_means_fetch_nothing_and_ask_again(project, server, reply):
    add_pages(server, 1)
    server.pages["/robots.txt"] = reply
    ended = project.crawl_site(server.url, OUTAGE_TIMEOUT=0.5, code=1)
    assert "robots.txt" in ended.err.partition("Error:")[2]
    assert not server.paths() and len(server.log) >= 2

    server.pages["/robots.txt"] = Reply(status=403)
    server.script("/robots.txt", reply)
    project.crawl_site(server.url)
    assert server.paths() == ["/", "/page-0"]


@pytest.mark.slow
def test_a_dead_host_among_live_ones_does_not_hold_the_pass_open(any_project, server):
    dead = f"http://127.0.0.1:{free_port()}/"
    server.pages["/"] = html(dead)
    assert "Finished" in any_project.crawl_site(server.url, domains="*", DEPTH_LIMIT=1).err
    outcome = any_project.outcomes()[dead]
    assert outcome["outcome"] == "failed" and "connection refused" in outcome["reason"]


@pytest.mark.slow
def test_robots_is_read_again_and_the_old_rules_outlast_a_failure(project, server):
    paths = add_pages(server, 30)
    server.pages["/robots.txt"] = Reply(status=500)
    server.script(
        "/robots.txt",
        robots(""),
        robots(f"User-agent: *\nDisallow: {paths[-1]}"),
        Reply(status=500),
    )
    project.crawl_site(server.url, ROBOTSTXT_MAX_AGE=1, DOWNLOAD_DELAY=0.1)
    assert len(server.log) - len(server.paths()) >= 3
    assert server.paths() == ["/", *paths[:-1]]


@pytest.mark.parametrize("rule", ["Crawl-delay: 0.5", "Request-rate: 2/1s"])
def test_robots_can_set_the_pace(project, server, rule):
    add_pages(server, 3)
    server.pages["/robots.txt"] = robots(f"User-agent: *\n{rule}\n")
    project.crawl_site(server.url, CONCURRENT_REQUESTS_PER_DOMAIN=8)
    assert len(server.log) == 6 and min(gaps(server.log)) >= 0.5 * SLACK


@pytest.mark.slow
def test_a_crawl_waits_outside_its_window(project, server):
    add_pages(server, 1)
    now = datetime.now(UTC)
    opens, closes, earlier = (now + timedelta(hours=hours) for hours in (2, 3, -1))
    project.env["TZ"] = "UTC"
    running = project.start(
        "crawl", "site", seeds=server.url, CRAWL_WINDOW=f"{opens:%H:%M}-{closes:%H:%M} UTC"
    )
    wait_until(lambda: f"{opens:%H:%M}:00 UTC: outside CRAWL_WINDOW" in running.err)
    time.sleep(1)
    running.signal(signal.SIGTERM).wait(0)
    assert not server.log
    project.crawl_site(server.url, CRAWL_WINDOW=f"{earlier:%H:%M}-{opens:%H:%M} UTC")
    assert server.paths() == ["/", "/page-0"]


@pytest.mark.slow
@pytest.mark.parametrize("gzip", [False, True])
def test_the_start_of_a_huge_robots_txt_is_obeyed(project, server, gzip):
    add_pages(server, 2)
    rules = "User-agent: *\nDisallow: /page-0\n" + "# Filler.\n" * 3_000_000 + "Disallow: /page-1\n"
    server.pages["/robots.txt"] = robots(rules, gzip=gzip)
    assert "WARNING" not in project.crawl_site(server.url).err
    assert server.paths() == ["/", "/page-1"]


@pytest.mark.slow
def test_a_pause_noted_by_a_clock_that_was_a_day_ahead_ends_on_time(project, server):
    add_pages(server, 1)
    server.script("/page-0", Reply(status=429, headers={"Retry-After": "3"}))
    wrong_clock = project.folder / "sitecustomize.py"
    wrong_clock.write_text("import time\nreal = time.time\ntime.time = lambda: real() + 86400\n")
    project.env["PYTHONPATH"] += f":{project.folder}"
    running = project.start("crawl", "site", seeds=server.url)
    wait_until(lambda: "paused by a rate limit" in running.err)
    running.kill()
    with project.storage().hosts() as db:
        limit = Pace.loads(db.value("SELECT pace FROM hosts")).limit
    assert limit.paused_until > time.time() + 3600

    wrong_clock.unlink()
    assert "Finished" in project.crawl_site(server.url).err
    assert gaps([visit for visit in server.log if visit.path == "/page-0"])[0] >= 3
