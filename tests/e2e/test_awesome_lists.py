import contextlib
import json
import os
import pty
import re
import shlex
import signal
import subprocess
from dataclasses import replace

import pytest

from crawler.catalog.records import LINK_FIELDS, REPO_FIELDS
from tests.harness import add_list, listing
from tests.services import wait_until
from tests.standin import Reply, html, worlds

LIST = "ann/awesome-things"


def test_records_facts_entries_outcomes_and_raw_pages(any_project, github):
    github.add("bo/Jar", "Built on [gale](https://github.com/gil/gale).", stars=12, topics=["db"])
    github.add("gil/gale", "See [deep](https://github.com/too/deep).", license="MIT", layout="2022")
    github.add(
        LIST,
        "# Awesome things\n\n## Storage\n\n- Caches\n"
        "  - [Jar](https://github.com/BO/jar/tree/main/src) - In-memory cache.\n"
        "- [An essay](https://blog.example/essay) - On caches.\n"
        "- [Lost](https://github.com/no/such) - Was here.\n\n"
        "[Sponsor](https://github.com/sponsors/ann), [gist](https://gist.github.com/a/1), "
        "[fake](https://github.com.evil.example/a/b)",
    )
    project = any_project.use(github)
    ended = project.crawl(LIST, CRAWLER_CONTACT="ops@crawler.example")

    assert sorted(github.paths()) == ["/BO/jar", f"/{LIST}", "/gil/gale", "/no/such"]
    assert re.fullmatch(
        r"awesome-crawler/\S+ \(\+ops@crawler.example\)", github.log[0].headers["User-Agent"]
    )
    repos = project.repos()
    assert {name: repo["depth"] for name, repo in repos.items()} == {
        LIST: 0,
        "bo/Jar": 1,
        "gil/gale": 2,
    }
    assert tuple(repos["bo/Jar"]) == (*REPO_FIELDS, "score", "lists")
    assert (repos["bo/Jar"]["stars"], repos["bo/Jar"]["topics"]) == (12, ["db"])
    assert (repos[LIST]["is_list"], repos["gil/gale"]["license"]) == (True, "MIT")
    assert set(project.raw_pages()) == {repo["html_sha256"] for repo in repos.values()}

    links = project.run("export", "links").records()
    assert tuple(links[0]) == LINK_FIELDS
    assert [(each["target"], each["title"], each["description"]) for each in links[:2]] == [
        ("bo/Jar", "Jar", "In-memory cache."),
        (None, "An essay", "On caches."),
    ]
    assert links[0]["section"] == ["Storage", "Caches"]

    outcomes = project.outcomes(github.url)
    assert {url: (each["outcome"], each["reason"]) for url, each in outcomes.items()} == {
        f"/{LIST}": ("ok", "fetched"),
        "/bo/jar": ("ok", "fetched"),
        "/gil/gale": ("ok", "fetched"),
        "/no/such": ("gone", "HTTP 404"),
        "/too/deep": ("skipped", "past the depth limit"),
        "https://blog.example/essay": ("skipped", "not a repository"),
        "https://github.com/sponsors/ann": ("skipped", "not a repository"),
        "https://gist.github.com/a/1": ("skipped", "not a repository"),
        "https://github.com.evil.example/a/b": ("skipped", "not a repository"),
    }
    assert outcomes["/too/deep"]["found_on"] == f"{github.url}/gil/gale"
    assert "Finished" in ended.err and "Next: scrapy top" in ended.err
    assert len(ended.err.splitlines()) < 8

    (job,) = project.run("status", "--json").records()
    assert (job["state"], job["ok"], job["gone"], job["queued"]) == ("finished", 3, 1, 0)
    assert "3 ok, 1 gone, 5 skipped" in project.run("status").out


def test_suggested_commands_find_a_catalog_in_another_folder(project, github):
    github.add("bo/jar")
    github.add(LIST, listing("bo/jar"))
    elsewhere = {"DATA_DIR": "my catalog"}
    crawled = project.use(github).crawl(LIST, **elsewhere)
    suggested = re.search(r"Next: scrapy (.*)", crawled.err)[1]
    assert "bo/jar" in project.run(*shlex.split(suggested)).out
    for words in (["top", "--novel"], ["changes"]):
        assert "scrapy history -s 'DATA_DIR=my catalog'" in project.run(*words, **elsewhere).err


@pytest.mark.slow
def test_every_repository_is_asked_for_once_and_gets_its_least_depth(any_project, github):
    depths = worlds.generated(github, 300)
    any_project.use(github).crawl("awesome/root", DEPTH_LIMIT=3, CONCURRENT_REQUESTS_PER_DOMAIN=8)
    asked = [path.lower() for path in github.paths()]
    assert len(asked) == len(set(asked))
    assert {name: repo["depth"] for name, repo in any_project.repos().items()} == depths


def test_a_renamed_repository_is_one_record(any_project, github):
    add_list(github, LIST, "new/name", "old/name", "older/name", "ann/former")
    github.pages["/old/name"] = Reply.redirect(f"{github.url}/new/name")
    github.pages["/older/name"] = Reply.redirect("https://github.com/old/name")
    github.pages["/ann/former"] = Reply.redirect(f"/{LIST}")
    any_project.use(github).crawl(LIST)
    assert sorted(any_project.repos()) == [LIST, "new/name"]
    assert [link["target"] for link in any_project.export("links")] == ["new/name"] * 3
    assert github.paths().count("/new/name") == 1


def test_a_page_served_under_an_old_name_is_not_asked_for_again(project, github):
    add_list(github, "new/awesome", "bo/jar")
    github.pages["/old/awesome"] = lambda visit: github.answer(replace(visit, path="/new/awesome"))
    project.use(github).crawl("old/awesome")
    assert github.paths() == ["/old/awesome", "/bo/jar"]
    assert project.repos()["new/awesome"]["depth"] == 0
    assert project.outcomes(github.url)["/old/awesome"]["outcome"] == "moved"


@pytest.mark.slow
def test_breadth_first_and_the_most_listed_first(project, github):
    add_list(github, "a/awesome", "p/once", "p/twice", "p/thrice")
    add_list(github, "b/awesome", "p/twice", "p/thrice")
    add_list(github, "c/awesome", "p/thrice")
    add_list(github, LIST, "a/awesome", "b/awesome", "c/awesome")
    project.use(github).crawl(LIST, CONCURRENT_REQUESTS=1)
    assert github.paths()[4:] == ["/p/thrice", "/p/twice", "/p/once"]


def test_follow_lists_expands_only_lists(project, github):
    github.add("bo/jar", "Uses [gale](https://github.com/gil/gale).")
    add_list(github, "cy/awesome-moss", "di/dart")
    add_list(github, LIST, "bo/jar", "cy/awesome-moss")
    project.use(github).crawl(LIST, follow="lists")
    assert sorted(project.repos()) == [LIST, "bo/jar", "cy/awesome-moss", "di/dart"]
    assert "follow=lists" in project.outcomes(github.url)["/gil/gale"]["reason"]


def test_seeds_by_name_url_topic_and_file(project, github):
    members = [f"owner/tagged-{number}" for number in range(25)]
    github.add_topic("moss", members)
    for name in ("a/one", "b/two", "c/three"):
        github.add(name)
    seeds = project.folder / "seeds.txt"
    seeds.write_text("# mine\r\n- [Three](https://github.com/c/three#readme) - x\r\n", "utf-16")
    project.use(github).crawl(
        f"a/one,{github.url}/b/two/issues/3,https://github.com/topics/moss", seeds_file=seeds
    )
    assert set(project.repos()) == {"a/one", "b/two", "c/three", *members}


def test_a_split_list_is_read_whole_and_survives_an_unreadable_part(any_project, github):
    github.made_up = True
    readme = listing("a/front") + "\n[Go](go.md), [Rust](docs/rust.md), [Zig](zig.md)"
    files = {"go.md": listing("b/go", section="Go"), "docs/rust.md": listing("c/rust")}
    github.add(LIST, readme, files=files, topics=["awesome-list"])
    github.pages[f"/{LIST}/blob/main/zig.md"] = html(text="a layout of the future")
    project = any_project.use(github)
    ended = project.crawl(LIST, DEPTH_LIMIT=1)
    links = {(link["source"], link["target"]) for link in project.export("links")}
    assert links == {(LIST, "a/front"), (LIST, "b/go"), (LIST, "c/rust")}
    assert project.repos()["b/go"]["depth"] == 1
    assert "1 unreadable layout" in ended.err

    # One part breaks, and the list drops another.
    github.pages[f"/{LIST}/blob/main/go.md"] = Reply(status=500)
    github.repos[LIST].readme = listing("a/front") + "\n[Go](go.md)"
    project.crawl(LIST, DEPTH_LIMIT=1)
    assert {link["target"] for link in project.export("links")} == {"a/front", "b/go"}


@pytest.mark.slow
def test_a_readme_that_the_home_page_cuts_is_read_whole(project, github):
    github.made_up = True
    filler = "".join(f"\n{'word ' * 200}{number}\n" for number in range(600))
    github.add(LIST, listing("a/first") + filler + listing("z/last"))
    project.use(github).crawl(LIST)
    assert [link["target"] for link in project.export("links")] == ["a/first", "z/last"]
    assert project.repos()[LIST]["readme_truncated"] is False
    assert "0 entries added, 0 removed" in project.crawl(LIST).err


@pytest.mark.slow
def test_a_run_of_unreadable_pages_stops_the_crawl_and_keeps_them(project, github):
    names = [f"new/layout-{number}" for number in range(200)]
    add_list(github, LIST, *names)
    github.pages |= {f"/{name}": html(text=f"the future of {name}") for name in names}
    ended = project.use(github).crawl(LIST, code=1)
    assert "layout may have changed" in ended.err
    assert list(project.repos()) == [LIST]
    failed = [each for each in project.export("outcomes") if each["outcome"] == "failed"]
    assert 5 <= len(failed) < 200
    assert len(project.raw_pages()) == len(failed) + 1


@pytest.mark.slow
def test_an_entry_that_stands_twice_in_a_section_is_one_link_that_audit_finds(project, github):
    add_list(github, LIST, "bo/jar", "cy/moss", "bo/jar")
    project.use(github).crawl(LIST, DEPTH_LIMIT=1)
    assert [link["target"] for link in project.export("links")] == ["bo/jar", "cy/moss"]
    (finding,) = project.run("audit", LIST, "--json", code=1).records()
    assert (finding["finding"], finding["repo"]) == ("duplicate", "bo/jar")


def test_a_crawl_stores_all_that_was_parsed_of_a_link(project, github):
    entry = "- [Fern](https://fern.test) - A wiki. ([Source Code](https://github.com/fi/fern))\n"
    github.add(LIST, listing(*(f"o/p{number}" for number in range(9))) + entry * 2)
    project.use(github).crawl(LIST)
    with project.storage().catalog() as db:
        stored = db.rows("SELECT homepage, repeats FROM links WHERE target = 'fi/fern'")
    assert stored == [("https://fern.test", 1)]


def test_no_readable_seed_is_exit_1(project, github):
    ended = project.use(github).crawl("no/such", code=1)
    assert ended.err.endswith("Error: No seed could be read. no/such: gone (HTTP 404)\n")


@pytest.mark.slow
def test_a_feed_has_records_with_links_and_says_when_it_is_partial(project, github):
    add_list(github, LIST, "bo/jar")
    crawl = ("crawl", "awesome_lists", "-O", "feed.jl")
    assert "feed" not in project.use(github).run(*crawl, seeds=LIST, RAW_HTML_GZIP=False).err
    items = [json.loads(line) for line in (project.folder / "feed.jl").read_text().splitlines()]
    assert set(items[0]) == {*REPO_FIELDS, "links"}
    assert set(items[0]["links"][0]) == set(LINK_FIELDS)
    assert [item["repo"] for item in items] == [LIST, "bo/jar"]
    assert len(project.raw_pages()) == len(list(project.data.glob("pages/*/*.html"))) == 2
    assert "this run's items only" in project.run(*crawl, seeds=LIST).err


@pytest.mark.slow
def test_a_large_crawl_says_once_how_long_it_will_take(project, github):
    github.made_up = True
    github.add(LIST, listing(*(f"owner/project-{number}" for number in range(2500))))
    ended = project.use(github).crawl(LIST, DOWNLOAD_DELAY=0.5, CLOSESPIDER_PAGECOUNT=5)
    (hint,) = [line for line in ended.err.splitlines() if "source=api" in line]
    assert re.search(r"at least 2\d min", hint)


@pytest.mark.slow
def test_a_long_crawl_indexes_as_it_goes(project, github):
    add_list(github, LIST, "bo/jar", "cy/hangs")
    github.pages["/cy/hangs"] = Reply(fault="hang")
    (project.folder / "hasty.py").write_text(
        "from crawler.settings import *\n"
        "from crawler.extensions import indexing\n"
        "indexing.LEAST_INTERVAL_SECONDS = 0.2\n"
    )
    project.use(github).env["SCRAPY_SETTINGS_MODULE"] = "hasty"
    running = project.start("crawl", "awesome_lists", seeds=LIST)
    github.wait_for(3)
    with project.storage().catalog() as catalog:
        wait_until(lambda: catalog.value("SELECT count(*) FROM ranked") == 3)
    assert "Traceback" not in running.signal(signal.SIGINT).wait(0).err


@pytest.mark.slow
def test_a_terminal_gets_a_live_display(project, github):
    add_list(github, LIST, *(f"owner/project-{number}" for number in range(8)))
    command = project.use(github).command("crawl", "awesome_lists", seeds=LIST, DOWNLOAD_DELAY=0.2)
    ours, theirs = pty.openpty()
    env = project.env | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=project.folder, env=env, stderr=theirs) as process:
        os.close(theirs)
        screen = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while chunk := terminal.read(4096):
                screen += chunk
    assert process.returncode == 0
    frames = re.findall(
        rb"\d+ done, \d+ queued, [\d.]+ pages/s, delay 0.2\d s, about \d+ s", screen
    )
    assert len(set(frames)) > 1
    assert b"\x1b[2K" in screen and b"Finished" in screen
