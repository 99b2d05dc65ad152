from collections import Counter

import pytest

from tests.harness import add_list, add_pages, gaps
from tests.services import wait_until
from tests.standin import Reply, html

LIST = "ann/awesome-things"


def test_each_kind_of_failure_has_its_outcome_and_retry_mends_it(any_project, github):
    faults = {
        "/gone/404": Reply(status=404),
        "/gone/410": Reply(status=410),
        "/gone/451": Reply(status=451),
        "/bad/403": Reply(status=403),
        "/bad/500": Reply(status=500),
        "/bad/cut": Reply("x" * 5000, fault="cut"),
        "/bad/hang": Reply(fault="hang"),
        "/bad/gzip": Reply(b"\x1f\x8b\x08\x00" + bytes(9), headers={"Content-Encoding": "gzip"}),
        "/bad/reset": Reply(fault="reset"),
    }
    add_list(github, LIST, *(path[1:] for path in faults), "flaky/once")
    github.pages |= faults
    github.script("/flaky/once", Reply(status=502))
    project = any_project.use(github)
    project.crawl(LIST, DOWNLOAD_TIMEOUT=1, CONCURRENT_REQUESTS_PER_DOMAIN=8)

    outcomes, asked = project.outcomes(github.url), Counter(github.paths())
    assert {path: (outcomes[path]["outcome"], outcomes[path]["reason"]) for path in faults} == {
        "/gone/404": ("gone", "HTTP 404"),
        "/gone/410": ("gone", "HTTP 410"),
        "/gone/451": ("gone", "HTTP 451"),
        "/bad/403": ("failed", "HTTP 403"),
        "/bad/500": ("failed", "HTTP 500"),
        "/bad/cut": ("failed", "body cut off"),
        "/bad/hang": ("failed", "timed out"),
        "/bad/gzip": ("failed", "body cut off"),
        "/bad/reset": ("failed", "connection broken"),
    }
    assert [asked[path] for path in list(faults)[:7]] == [1, 1, 1, 1, 4, 4, 4]
    # As the last good page, it may be fetched again to see whether the host still works.
    statuses = [visit.status for visit in github.log if visit.path == "/flaky/once"]
    assert (outcomes["/flaky/once"]["outcome"], statuses[:2]) == ("ok", [502, 200])

    for path in faults:
        del github.pages[path]
    github.log.clear()
    assert "6 queued again" in project.run("retry").out
    assert project.outcomes(github.url)["/bad/500"]["outcome"] == "queued"
    project.crawl(LIST)
    assert sorted(github.paths()) == sorted(path for path in faults if path.startswith("/bad"))
    assert len(project.repos()) == 8


@pytest.mark.slow
def test_retries_wait_longer_each_time_and_the_dead_letter_comes_last(project, server):
    add_pages(server, 40)
    server.pages["/page-0"] = Reply(status=500)
    project.crawl_site(server.url, RETRY_DELAY=0.2, CONCURRENT_REQUESTS=1)
    waits = gaps([visit for visit in server.log if visit.path == "/page-0"])
    assert len(waits) == 3
    assert waits[0] >= 0.2 and waits[1] >= 0.4 and waits[2] >= 0.8
    assert server.paths()[-3:] == ["/page-0"] * 3


@pytest.mark.slow
def test_an_outage_pauses_the_host_and_fails_nothing(project, server):
    paths = add_pages(server, 60)
    running = project.start("crawl", "site", seeds=server.url, DOWNLOAD_DELAY=0.02)
    server.wait_for(10)
    server.stop()
    wait_until(lambda: running.err.count("connection refused") >= 2)
    server.start()
    running.wait(0)
    assert len(project.export("pages")) == len(paths) + 1


@pytest.mark.slow
def test_an_outage_that_lasts_ends_the_run_and_keeps_the_queue(project, server):
    add_pages(server, 60)
    running = project.start(
        "crawl", "site", seeds=server.url, DOWNLOAD_DELAY=0.02, OUTAGE_TIMEOUT=1
    )
    server.wait_for(10)
    server.intercept = lambda visit: Reply(status=502)
    assert "HTTP 502" in running.wait(1).err
    outcomes = {each["outcome"] for each in project.export("outcomes")}
    assert outcomes - {"skipped"} == {"ok", "queued"}


@pytest.mark.slow
def test_no_network_is_exit_1_with_the_cause(project):
    ended = project.crawl(code=1)
    assert f"Error: Can't reach {project.env['GITHUB_URL']}" in ended.err
    assert "connection refused" in ended.err


@pytest.mark.slow
def test_redirect_loops_end_with_an_outcome(any_project, server):
    server.pages |= {
        "/": html("/a", "/b", "/self", "/endless/0", "/nowhere"),
        "/a": Reply.redirect("/b"),
        "/b": Reply.redirect("/a", 302),
        "/self": Reply.redirect("/self"),
        "/nowhere": Reply(status=301),
    }
    server.pages |= {f"/endless/{n}": Reply.redirect(f"/endless/{n + 1}") for n in range(50)}
    any_project.crawl_site(server.url)
    outcomes = any_project.outcomes(server.url)
    assert {
        url: each["reason"] for url, each in outcomes.items() if each["outcome"] == "failed"
    } == {
        "/a": "redirect loop",
        "/b": "redirect loop",
        "/self": "redirect loop",
        "/endless/10": "too many redirects",
        "/nowhere": "HTTP 301 to no http(s) URL",
    }
    assert len(server.paths()) == len(set(server.paths()))


@pytest.mark.slow
def test_a_users_pipeline_can_edit_drop_or_break_one_record(project, server):
    add_pages(server, 3)
    (project.folder / "mine.py").write_text(
        "from scrapy.exceptions import DropItem\n"
        "class Picky:\n"
        "    def process_item(self, item):\n"
        "        if item['title'] == '/page-0': raise DropItem('no')\n"
        "        if item['title'] == '/page-1': raise ValueError('oops')\n"
        "        item['title'] = item['title'].upper()\n"
        "        return item\n"
    )
    (project.folder / "my_settings.py").write_text(
        "from crawler.settings import *\nITEM_PIPELINES['mine.Picky'] = 300\n"
    )
    project.env["SCRAPY_SETTINGS_MODULE"] = "my_settings"
    project.start("crawl", "site", seeds=server.url).wait(0)
    assert [page["title"] for page in project.export("pages")] == ["PAGE", "/PAGE-2"]
    outcomes = project.outcomes(server.url)
    assert outcomes["/page-0"]["reason"] == "dropped by an item pipeline"
    assert outcomes["/page-1"]["reason"] == "error in an item pipeline: ValueError('oops')"
    assert len(project.raw_pages()) == 2


@pytest.mark.slow
def test_a_long_header_is_read(project, server):
    server.pages["/"] = Reply(html(), headers={"Content-Security-Policy": "x" * 20_000})
    project.crawl_site(server.url)
    assert len(project.export("pages")) == 1


@pytest.mark.slow
def test_idle_connections_do_not_use_up_the_open_files(project, new_server):
    servers = [new_server(f"127.0.1.{number}") for number in range(1, 131)]
    for server in servers:
        server.pages["/"] = html(title=server.url)
    project.prefix = ["sh", "-c", 'ulimit -n 128 && exec "$@"', "sh"]
    project.crawl_site(",".join(server.url for server in servers), CONCURRENT_REQUESTS=8)
    assert len(project.export("pages")) == len(servers)
