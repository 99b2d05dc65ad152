import json
import subprocess
import sys

import pytest

from crawler.storage import Storage
from tests.catalog.filling import awesome, fill, repo
from tests.standin import html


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
        ("graph -o graph.csv", 2, ".graphml"),
        ("repos -o data/catalog.db/repos.csv", 1, "Can't write"),
    ],
)
def test_a_mistake_is_one_line(filled, words, code, message):
    ended = filled.run("export", *words.split(), code=code)
    assert message in ended.err
    assert (ended.err.count("\n"), ended.out) == (1, "")
