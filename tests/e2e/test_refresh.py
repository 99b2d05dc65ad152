import asyncio
import gzip
import re
import time
from contextlib import closing

import pytest

from crawler.parsing.parser import Parser
from crawler.parsing.reparse import reparse
from crawler.storage.raw import FolderStore
from tests.catalog import filling
from tests.harness import add_list, listing
from tests.standin import Reply, html, worlds

LIST = "ann/awesome-things"


def test_a_second_run_reads_lists_again_and_records_what_changed(any_project, github):
    github.add("bo/jar", "Uses [gale](https://github.com/gil/gale).")
    github.add("gil/gale")
    add_list(github, "cy/awesome", "di/dart")
    add_list(github, LIST, "bo/jar", "cy/awesome", "ed/dropped")
    project = any_project.use(github)
    project.crawl(LIST)
    first_seen = {link["target"]: link["first_seen"] for link in project.export("links")}
    time.sleep(1)

    github.log.clear()
    github.add("fi/new")
    github.repos[LIST].readme = listing("cy/awesome", "fi/new") + listing("bo/jar", section="Moved")
    ended = project.crawl(LIST)
    assert sorted(github.paths()) == [f"/{LIST}", "/cy/awesome", "/fi/new"]
    assert "1 entries added, 1 removed; 0 renamed, 0 lost" in ended.err
    links = {link["target"]: link["first_seen"] for link in project.export("links")}
    assert links.pop("fi/new") > first_seen.pop("ed/dropped")
    assert links == first_seen
    assert project.run("status", "--json").records()[0]["ok"] == 6  # gale, by a stored link
    assert len(project.raw_pages()) == len(project.repos()) == 7
    with project.storage().catalog() as db:
        assert db.value("SELECT removed_at FROM links WHERE target = 'ed/dropped'")


@pytest.mark.slow
def test_old_visits_are_made_again_and_a_failure_wipes_nothing(any_project, github):
    add_list(github, "cy/awesome", "di/dart")
    add_list(github, LIST, "bo/jar", "cy/awesome", "old/name", "ed/lost", "fi/unreadable")
    project = any_project.use(github)
    project.crawl(LIST)
    with project.storage().catalog() as db:
        db.execute("UPDATE star_history SET day = '2020-01-01'")

    github.repos["di/dart"].stars = 99
    github.rename("old/name", "new/name")
    github.remove("ed/lost")
    github.pages["/cy/awesome"] = Reply(status=500)
    github.pages["/fi/unreadable"] = html(text="a layout of the future")
    ended = project.crawl(LIST, DELTAFETCH_MAX_AGE=0)
    assert "1 renamed, 1 lost" in ended.err
    repos = project.repos()
    assert set(repos) == {
        LIST,
        "bo/jar",
        "cy/awesome",
        "di/dart",
        "ed/lost",
        "fi/unreadable",
        "new/name",
    }
    assert repos["di/dart"]["stars"] == 99  # reached through the failed list's stored links
    assert ("cy/awesome", "di/dart") in {
        (x["source"], x["target"]) for x in project.export("links")
    }
    stored = set(project.raw_pages())
    assert len(stored - {repo["html_sha256"] for repo in repos.values()}) == 1
    assert len(stored) == len(repos) + 1
    with project.storage().catalog() as db:
        query = "SELECT stars FROM star_history WHERE repo_id = ? ORDER BY day"
        assert db.rows(query, repos["di/dart"]["id"]) == [(0,), (99,)]


@pytest.mark.slow
def test_reset_or_off_fetches_everything_and_a_deeper_limit_reuses(project, github):
    add_list(github, LIST, "bo/jar")
    github.repos["bo/jar"].readme = "Uses [gale](https://github.com/gil/gale)."
    github.add("gil/gale")
    project.use(github).crawl(LIST, DEPTH_LIMIT=1)
    project.crawl(LIST, DEPTH_LIMIT=2)
    assert github.paths()[2:] == [f"/{LIST}", "/gil/gale"]
    for setting in ({"DELTAFETCH_RESET": True}, {"DELTAFETCH_ENABLED": False}):
        github.log.clear()
        project.crawl(LIST, **setting)
        assert github.paths() == [f"/{LIST}", "/bo/jar", "/gil/gale"]
    assert len(project.raw_pages()) == 3


@pytest.mark.slow
def test_a_name_that_passes_to_another_repository(any_project, github):
    add_list(github, LIST, "bo/jar")
    project = any_project.use(github)
    project.crawl(LIST)
    github.add("bo/jar", id=42, stars=7)
    project.crawl(LIST, DELTAFETCH_RESET=True)
    assert project.repos()["bo/jar"]["id"] == 42
    assert len(project.raw_pages()) == 2


@pytest.mark.slow
def test_reparse_rebuilds_the_records_with_no_request(any_project, github):
    worlds.generated(github, 120)
    project = any_project.use(github)
    project.crawl("awesome/root")
    before = project.export("repos"), project.snapshot("links", "outcomes")
    with project.storage().catalog() as db:  # as a faulty extractor would have left it
        db.execute("UPDATE repos SET stars = NULL, description = 'wrong'")
        db.execute("DELETE FROM links WHERE position > 1")
        db.execute("UPDATE links SET title = 'wrong'")
        db.execute(
            "UPDATE visits SET outcome = 'failed', reason = 'unreadable layout: x'"
            " WHERE key = 'awesome/root'"
        )
        db.execute("DELETE FROM repos WHERE key = 'awesome/root'")
    github.log.clear()
    assert "1 of them had failed" in project.run("reparse").out
    assert (project.export("repos"), project.snapshot("links", "outcomes")) == before
    assert not github.log


def test_reparse_reports_a_missing_or_damaged_page_and_keeps_its_record(project, github):
    add_list(github, LIST, "a/missing", "a/cut", "a/altered")
    project.use(github).crawl(LIST)
    before = project.repos()
    missing, cut, altered = (
        next(project.data.rglob(f"{before[name]['html_sha256']}*"))
        for name in ("a/missing", "a/cut", "a/altered")
    )
    missing.unlink()
    cut.write_bytes(cut.read_bytes()[:-20])
    altered.write_bytes(gzip.compress(gzip.decompress(altered.read_bytes()) + b" "))
    problems = re.findall(r"(\S+): raw page \S+ is (\w+)", project.run("reparse", code=1).err)
    assert dict(problems) == {"a/missing": "missing", "a/cut": "damaged", "a/altered": "damaged"}
    assert project.repos() == before


@pytest.mark.slow
def test_a_site_refresh_uses_lastmod_and_conditional_requests(any_project, server):
    def sitemap(**lastmods):
        urls = "".join(
            f"<url><loc>{server.url}/{name}</loc><lastmod>{day}</lastmod></url>"
            for name, day in lastmods.items()
        )
        return Reply(f"<urlset>{urls}</urlset>", content_type="application/xml")

    def page(title, *links):
        return Reply(html(*links, title=title), headers={"ETag": f'"{title}"'})

    server.pages |= {
        "/robots.txt": Reply(f"Sitemap: {server.url}/map.xml", content_type="text/plain"),
        "/map.xml": sitemap(same="2020-01-01", edited="2020-01-01"),
        "/": page("home", "/front"),
        "/front": page("front", "/deep", "/plain"),
        "/deep": page("deep", "/deeper"),
        "/deeper": page("deeper"),
        "/plain": html(title="no validators"),
        "/same": page("same"),
        "/edited": page("edited"),
    }
    any_project.crawl_site(server.url)
    server.log.clear()
    server.pages |= {
        "/map.xml": sitemap(same="2020-01-01", edited="2021-01-01", new="2021-01-01"),
        "/edited": page("edited again"),
        "/deeper": page("deeper again"),
        "/new": page("new"),
    }
    assert "entries" not in any_project.crawl_site(server.url).err
    assert sorted((visit.path, visit.status) for visit in server.log) == [
        *(("/", 200), ("/deep", 304), ("/deeper", 200), ("/edited", 200), ("/front", 304)),
        *(("/map.xml", 200), ("/new", 200), ("/robots.txt", 200)),
    ]
    titles = {page["title"] for page in any_project.export("pages")}
    assert {"edited again", "deeper again", "deep", "same", "new"} < titles
    assert len(any_project.raw_pages()) == len(titles) == 8


PROCESSORS = """
import pathlib

def first(page):
    if pathlib.Path("broken").exists():
        raise ValueError("no good")
    return {"first": page.css("title::text").get()}

def second(page):
    return {"second": True}
"""


@pytest.mark.slow
def test_processors_that_come_go_and_fail(project, server):
    def extras():
        return [page["extra"] for page in project.export("pages")]

    server.pages |= {"/": html("/a", title="Old"), "/a": Reply(html(), headers={"ETag": '"1"'})}
    (project.folder / "mine.py").write_text(PROCESSORS)
    project.crawl_site(server.url, PAGE_PROCESSORS="mine.first")
    assert "lacks mine.first" in project.run("reparse").err
    assert extras() == [{"first": "Old"}, {"first": "Page"}]

    server.pages["/"] = html("/a", title="New")
    (project.folder / "broken").touch()
    project.settings["PAGE_PROCESSORS"] = "mine.first,mine.second"
    ended = project.start("crawl", "site", seeds=server.url).wait(1)
    assert "1 reused pages were read without" in ended.err
    assert "no good" in project.start("reparse").wait(1).err.partition("Traceback")[2]
    assert extras() == [{"first": "Old"}, {"first": "Page"}]
    (project.folder / "broken").unlink()
    assert "1 of them had failed" in project.run("reparse").out
    assert extras() == [{"first": name, "second": True} for name in ("New", "Page")]
    assert len(project.raw_pages()) == 2


@pytest.mark.slow
def test_a_missing_raw_page_or_a_wrong_clock_does_not_keep_a_visit_standing(project, github):
    add_list(github, LIST, "a/missing", "a/future", "a/fine")
    project.use(github).crawl(LIST)
    next(project.data.rglob(f"{project.repos()['a/missing']['html_sha256']}*")).unlink()
    with project.storage().catalog() as db:
        query = "UPDATE visits SET checked_at = checked_at + 86400 WHERE key IN ('a/future', ?)"
        db.execute(query, LIST)
    github.log.clear()
    assert "Reused: 1 of those" in project.crawl(LIST).err
    assert sorted(github.paths()) == ["/a/future", "/a/missing", f"/{LIST}"]
    assert len(project.raw_pages()) == 4


def test_reparse_follows_a_page_that_a_crawl_replaces_meanwhile(storage, db):
    def store(title):
        result = filling.page("https://blog.example/", "Misread")
        raw_page = filling.raw_page(result, html(title=title).encode(), {})
        filling.fill(storage, result, pages=[raw_page])

    class Overtaken(FolderStore):
        titles = iter(["New"])

        def get_as_stored(self, sha256):
            if title := next(self.titles, None):
                store(title)
            return super().get_as_stored(sha256)

    async def run():
        parser = Parser(1, 60, [])
        with closing(parser.pool):
            return await reparse(db, Overtaken(storage.data_dir / "pages", gzipped=True), parser)

    store("Old")
    report = asyncio.run(run())
    assert (report.pages, report.problems) == (1, {})
    assert db.value("SELECT title FROM pages") == "New"
