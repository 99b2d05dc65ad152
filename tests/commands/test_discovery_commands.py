import pytest

from crawler.storage import Storage
from tests.catalog.filling import awesome, entry, fill, gone, repo
from tests.standin import Reply, worlds

LIST = "openshelf/awesome-crawling"
HOSTILE = "[bold red]loud[/] [/nothing] :smile: \x1b]0;title\x07\x9b2J\u202e"


def test_the_demo_from_crawl_to_audit(any_project, github):
    any_project.use(github).crawl(worlds.demo(github))
    asked = len(github.log)

    found = any_project.run("search", "web", "--json", "crawlers", "-n", 3).records()
    assert (found[0]["repo"], len(found)) == ("silkworks/orbweaver", 3)
    assert any_project.run("top").out.splitlines()[1].startswith("findery/needle ")
    novel = any_project.run("top", "--novel", "--list", LIST, "--json").records()
    assert novel[0]["repo"] == "tinkerloft/linkrot"
    (shown,) = any_project.run("show", f"{github.url}/silkworks/tagsoup-ng", "--json").records()
    assert shown["repo"] == "silkworks/tagbroth"
    assert shown["listed_in"][0]["section"] == ["HTML Parsing"]

    audited = any_project.run("audit", LIST, "--json", code=1).records()
    assert {(row["finding"], row["repo"]) for row in audited if row["finding"] != "suggestion"} == {
        ("gone", "vanished-labs/webgrab"),
        ("renamed", "silkworks/tagsoup-ng"),
        ("archived", "oldmill-soft/spiderkit"),
        ("duplicate", "paperlantern/mainbody"),
    }
    assert len(github.log) == asked


def test_a_killed_crawl_can_be_searched_and_its_queue_is_unknown(project, github):
    entries = "".join(f"- [p{n}](https://github.com/x/p{n}) - A kettle.\n" for n in range(5))
    github.add("a/awesome-tea", f"# Tea\n\n{entries}")
    github.intercept = lambda visit: Reply(fault="hang") if "/x/" in visit.path else None
    crawl = project.use(github).start("crawl", "awesome_lists", seeds="a/awesome-tea")
    github.wait_for(2)
    crawl.kill()
    found = [row["repo"] for row in project.run("search", "kettle", "--json").records()]
    assert found == [f"x/p{n}" for n in range(5)]
    assert "no problems; 5 unknown" in project.run("audit", "a/awesome-tea").out


@pytest.mark.parametrize("words", ["search loud", "show x/b", "audit a/list"])
def test_text_from_pages_does_not_act_on_the_terminal(project, words):
    links = [entry(name, HOSTILE, title=HOSTILE, section=[HOSTILE]) for name in ("x/b", "x/gone")]
    described = repo("x/b", description=HOSTILE, language=HOSTILE, topics=[HOSTILE])
    fill(Storage(project.data), awesome("a/list", links), described, gone("x/gone"))
    out = project.run(*words.split(), code=None).out
    assert "[bold red]loud[/] [/nothing] :smile:" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("search", 2, "Give some words"),
        ("top -n 0", 2, "--limit takes a whole number"),
        ("top --novel --rising", 2, "Choose one"),
        ("top --lists", 1, "There is no catalog"),
        ("show a/b c/d", 2, "Name one repository"),
        ("report -o report.pdf", 2, ".html"),
        ("browse -s DATABASE_URL=postgresql:///unused", 2, "needs a SQLite catalog"),
    ],
)
def test_a_mistake_is_one_line(project, words, code, message):
    ended = project.run(*words.split(), code=code)
    assert message in ended.err
    assert (ended.err.count("\n"), ended.out, project.data.exists()) == (1, "", False)
