import json
import subprocess
import sys

import pytest

from crawler import Catalog, CrawlerError
from crawler.catalog.records import Hit, field_types
from crawler.storage import Storage
from tests.catalog.filling import awesome, fill, outside, repo
from tests.standin import Reply, html


@pytest.fixture
def filled(project):
    fill(Storage(project.data), awesome("a/list", [f"x/p{n}" for n in range(2000)]), repo("x/p0"))
    return project


def shell(project, script, *words):
    """Run a shell script in which "$@" is the command."""
    command = ["sh", "-c", script, "sh", *project.command(*words)]
    return subprocess.run(
        command, cwd=project.folder, env=project.env, capture_output=True, text=True
    )


def test_both_spiders_raw_pages_pass_warcio_check(any_project, github, server):
    github.add("a/b", "Hello")
    server.pages |= {"/": html("/next", title="Home"), "/next": html(title="Next")}
    any_project.use(github).crawl("a/b")
    any_project.crawl_site(server.url)
    any_project.run("export", "warc", "-O", "new/all.warc.gz")
    check = [sys.executable, "-m", "warcio.cli", "check", "-v", "new/all.warc.gz"]
    verdicts = subprocess.check_output(check, cwd=any_project.folder, text=True)
    assert (verdicts.count(" response"), verdicts.count("digest pass")) == (3, 4)


def test_a_crawled_site_becomes_markdown(project, server):
    server.pages["/"] = "<title>Tea</title><nav>Menu</nav><h1>Tea</h1><p>See <a href=#a>this</a>."
    project.crawl_site(server.url)
    document = json.loads(project.run("export", "documents").out)
    assert document["markdown"] == f"# Tea\n\nSee [this]({document['url']}#a)."


def test_a_refresh_is_compared_by_the_users_selectors(project, server):
    def publish(price, stock):
        server.pages["/"] = f"<p class=price>{price} euros<p class=stock>{stock} left"
        project.crawl_site(server.url, DELTAFETCH_MAX_AGE=0)
        return [each["change"] for each in project.run("changes", "--json").records()]

    project.settings["DOCUMENT_DROP"] = ".stock"
    assert [publish(1, 9), publish(1, 8), publish(2, 8)] == [[], [], ["changed"]]
    project.run("export", "documents", "--since", "1h", "--under", server.url, "-o", "out/")
    assert [file.read_text() for file in project.folder.glob("out/*/index.md")] == ["2 euros"]


def test_a_document_is_found_through_the_redirects_that_the_crawl_saw(project, server):
    server.pages |= {
        "/": html("/old", "/loop"),
        "/old": Reply.redirect("/stub"),
        "/stub": "<meta http-equiv=refresh content='0; url=/soon#top'>",
        "/soon": Reply.redirect("/new", 302),
        "/new": "Here",
        "/loop": Reply.redirect("/loop"),
    }
    project.crawl_site(server.url, code=None)
    with Catalog(project.data) as catalog:
        assert catalog.document(f"{server.url}/old#part").markdown == "Here"
        with pytest.raises(CrawlerError, match="no README or page"):
            catalog.document(f"{server.url}/loop")


def test_recommended_is_all_of_top(any_project):
    links = ["x/fetched", "x/listed", outside("https://tea.example/", "Tea")]
    fill(any_project.storage(), awesome("a/list", links), repo("x/fetched", license="MIT"))
    rows = any_project.run("export", "recommended").records()
    assert rows == any_project.run("top", "--all", "--json").records()
    assert [row["license"] for row in rows] == ["MIT", None, None]
    assert list(rows[0]) == list(field_types(Hit))


def test_standard_output_is_appended_to_and_a_reader_may_leave(filled):
    appended = shell(
        filled, 'echo first > log; "$@" >> log; cat log', "export", "repos", "-o", "/dev/stdout"
    )
    assert [line[:15] for line in appended.stdout.splitlines()[:2]] == ["first", '{"repo":"a/list']
    left = shell(filled, '"$@" | head -n 1', "export", "links")
    assert (left.stdout.count("\n"), left.stderr) == (1, "")


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("", 2, "Say what to export"),
        ("stars", 2, "Choose one of"),
        ("repos --since 1d", 2, "are for documents"),
        ("documents --since soon", 2, "Can't tell when"),
        ("documents --under docs", 2, "not a URL"),
        ("documents -s DOCUMENT_SELECTOR=>>", 2, "must be CSS"),
        ("graph -o graph.csv", 2, ".graphml"),
        ("repos -o data/catalog.db/repos.csv", 1, "Can't write"),
    ],
)
def test_a_mistake_is_one_line(filled, words, code, message):
    ended = filled.run("export", *words.split(), code=code)
    assert message in ended.err
    assert (ended.err.count("\n"), ended.out) == (1, "")
