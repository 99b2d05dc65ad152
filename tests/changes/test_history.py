"""`history`, against real git repositories on loopback."""

import os
import random
import time
from contextlib import nullcontext
from pathlib import Path

import pytest

from crawler.changes import Selection, read_changes
from crawler.changes.history import CloneSource, lists_to_read, read_histories
from crawler.extract.lists.markup import parse_fragment, render_markdown
from crawler.extract.lists.readme import RenderedReadme
from crawler.storage import Storage
from crawler.text.times import iso
from tests.catalog.filling import awesome, entry, renamed, sub_page
from tests.catalog.passes import run_pass
from tests.harness import add_list, gaps, listing
from tests.standin import Reply
from tests.standin.git import GitServer, git

LIST = "a/list"


def day(days_ago):
    return iso(time.time() - days_ago * 86400)[:10]


def links_in(markdown):
    root = parse_fragment(render_markdown(markdown, LIST, "HEAD/README.md"))
    return RenderedReadme(root, LIST, "HEAD/README.md", ()).read(is_list=True).links


class World:
    """One list's repository, and a catalog that crawls it and reads its history."""

    def __init__(self, server, db, folder):
        self.server = server
        self.db = db
        self.folder = folder
        self.git = GitServer(server, folder / "git")

    def commit(self, readme, days_ago, subject="Update", **options):
        files = readme if isinstance(readme, dict) else {"README.md": readme}
        self.git.commit(LIST, files, subject, days_ago=days_ago, **options)

    def crawl(self, path="README.md"):
        readme = git(self.git.path(LIST), "show", f"main:{path}").decode()
        return run_pass(self.db, awesome(LIST, links_in(readme)))

    def read(self):
        source = CloneSource(self.server.url, nullcontext, largest_bytes=10**7, timeout=20)
        (reading,) = read_histories(self.db, lists_to_read(self.db), source, self.folder / "clones")
        assert not reading.error
        return reading

    def dates(self):
        query = "SELECT title, listed_at FROM links WHERE kind = 'entry' AND removed_at IS NULL"
        return dict(self.db.rows(query))

    def changes(self):
        return list(read_changes(self.db, Selection()))

    def told(self):
        return [f"{change.change} {change.title}" for change in reversed(self.changes())]


@pytest.fixture
def world(server, tmp_path):
    with Storage(tmp_path / "data").catalog() as db:
        yield World(server, db, tmp_path)


@pytest.fixture
def any_world(server, db, tmp_path):
    return World(server, db, tmp_path)


def test_dates_survive_a_reformat_a_move_a_renamed_readme_and_a_mended_link(any_world):
    world = any_world
    world.commit(listing("x/first", "x/dead"), 900, "Start")
    world.commit(listing("x/first", "x/dead", "x/jar"), 800, "Add jar")
    world.commit(listing("x/first", "x/jar"), 700, "Remove dead: unmaintained")
    table = "Awesome\n===\n\nOther\n---\n\n| Name | About |\r\n|---|---|\r\n"
    rows = "| [x/jar]({}) | About x/jar |\r\n| [x/first](http://www.github.com/X/First/) | One |"
    world.commit(table + rows.format("https://github.com/x/jar"), 600, "Use tables")
    world.commit({"README.md": None}, 500)
    world.commit({"docs/readme.md": table + rows.format("https://github.com/x/jar")}, 499)
    world.commit({"docs/readme.md": table + rows.format("https://github.com/y/jar")}, 400, "Mend")
    world.crawl("docs/readme.md")
    assert world.read().new_changes == 5
    assert world.dates() == {"x/first": day(900), "x/jar": day(800)}
    relinked, removed, *added = world.changes()
    assert [change.note for change in added] == ["Add jar", "Start", "Start"]
    assert (removed.at[:10], removed.repo, removed.section) == (day(700), "x/dead", ["Tools"])
    assert (removed.description, removed.note) == ("About x/dead.", "Remove dead: unmaintained")
    assert (relinked.repo, relinked.old_url) == ("y/jar", "https://github.com/x/jar")
    assert relinked.section == ["Other"]
    assert world.read().new_changes == 0
    assert len(world.changes()) == 5


LAYOUTS = {
    "labels": ("## Top\n\n### Tools\n\n- Caches\n", "  - [{0}]({1}) - On {0}.\n", ""),
    "table": ("## Tools\n\n| Name | Description |\n|---|---|\n", "| [{0}]({1}) | On {0}. |\n", ""),
    "headings": ("## Tools\n\n", "### [{0}]({1})\n\nOn {0}.\n\n", ""),
    "underlined": (
        "Tools\n-----\n\n",
        "* [{0}](https://{0}.example) - On {0}. [Source]({1})\n",
        "",
    ),
    "html": (
        "<h1 align=center>\n  <b>Top</b>\n</h1>\n\n<details><summary><h2>Tools</h2></summary>\n\n"
        "<h3>Small</h3>\n\n",
        "- [{0}]({1}) - On {0}.\n",
        "",
    ),
    "icons": (
        "[Icon]: https://o.example/i.svg\n\n## Tools\n\n",
        "- [{0}](https://{0}.example) - On {0}. [![Open-Source Software][Icon]]({1})\n",
        "",
    ),
    "references": ("## Tools\n\n", "- [{0}][] - On {0}.\n", "\n[{0}]: {1}"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_dropped_entry_reads_as_it_did_in_the_whole_list(world, layout):
    def readme(names):
        head, *parts = LAYOUTS[layout]
        lines = (each.format(n, f"https://github.com/x/{n}") for each in parts for n in names)
        return "# Awesome\n\n## Before\n\n- [Other](https://o.example)\n\n" + head + "".join(lines)

    names = [f"p{number}" for number in range(30)]
    world.commit(readme(names), 90)
    world.commit(readme([name for name in names if name != "p20"]), 60)
    world.crawl()
    world.read()
    (link,) = (link for link in links_in(readme(names)) if link.title == "p20")
    (removed,) = (change for change in world.changes() if change.change != "added")
    assert removed[3:8] == (link.target, link.url, "p20", "On p20.", list(link.section))


def test_random_edits_give_the_dates_and_events_of_a_model(world):
    chance = random.Random(1)
    listed = []
    dates = {}
    expected = []
    for step in range(40):
        days_ago = 1000 - 10 * step
        name = f"x/p{chance.randrange(25)}"
        expected.append(f"{'removed' if name in listed else 'added'} {name}")
        listed = [each for each in listed if each != name] if name in listed else [*listed, name]
        dates.setdefault(name, day(days_ago))
        if chance.random() < 0.3:
            chance.shuffle(listed)
        world.commit(listing(*listed).replace("- [", chance.choice("-*") + " ["), days_ago)
        if step in (3, 4, 20):
            world.crawl() if step == 3 else world.read()
    world.read()
    assert world.told() == expected
    world.crawl()
    assert world.told() == expected
    assert world.dates() == {name: dates[name] for name in listed}


def test_an_entry_is_dated_by_its_merge_and_no_author_is_stored(world):
    world.commit(listing("x/1"), 90, "Start, for sam@people.example")
    world.commit(listing("x/1", "x/2"), 80, branch="patch")
    subject = "Merge pull request #7 from someone/patch\n\nAdd the second"
    world.commit(listing("x/1", "x/2"), 20, subject, merge="patch")
    world.crawl()
    world.read()
    assert world.dates() == {"x/1": day(90), "x/2": day(20)}
    assert [change.note for change in world.changes()] == ["Add the second", "Start, for"]
    assert [path.name for path in (world.folder / "clones").iterdir()] == ["lock"]
    stored = b"".join(path.read_bytes() for path in (world.folder / "data").iterdir())
    assert not any(word in stored for word in (b"Some Author", b"people.example", b"someone"))


def test_a_note_names_no_account(world):
    notes = {
        "Add oak by @someone (#3)": "Add oak (#3)",
        "Added @some-one's elm": "Added elm",
        "Add @scope/ash@2": "Add @scope/ash@2",
        "Add fir Signed-off-by: Some One <a@people.example>": "Add fir",
        'Revert "Merge pull request #7 from someone/a"\n\nIt': 'Revert "Merge pull request #7',
        "Merge https://github.com/someone/list into main": "Merge",
        "Merge two sections": "Merge two sections",
    }
    for number, subject in enumerate(notes):
        world.commit(listing(*(f"x/{n}" for n in range(number + 1))), 90 - number, subject)
    world.crawl()
    world.read()
    assert [change.note for change in reversed(world.changes())] == list(notes.values())


def test_a_crawl_and_history_never_tell_one_change_twice(any_world):
    world = any_world
    world.commit(listing("x/1", "x/2"), 90)
    world.crawl()
    world.commit(listing("x/1", "x/3"), 60, "Crawled first")
    world.crawl()
    world.read()
    assert sorted(world.told()) == ["added x/1", "added x/2", "added x/3", "removed x/2"]
    assert [change.note for change in world.changes()[:2]] == ["Crawled first"] * 2
    world.commit(listing("x/3", "x/4"), 30, "Read first")
    assert world.read().new_changes == 2
    assert world.crawl() == [("added", "x/4"), ("removed", "x/1")]
    assert len(world.changes()) == 6
    assert world.dates() == {"x/3": day(60), "x/4": day(30)}
    world.commit(listing("x/3", "x/4", "x/1"), 10, "Back")
    assert world.crawl() == [("added", "x/1")]
    assert world.read().new_changes == 0
    assert (len(world.changes()), world.dates()["x/1"]) == (7, day(90))


def test_sub_pages_former_files_and_a_linked_readme_are_read(world):
    world.commit({"list.md": listing("x/1", "x/2"), "NOTES.md": listing("x/3", "y/unlisted")}, 90)
    world.commit({"list.md": None, "main.md": listing("x/1"), "b c.md": listing("x/2")}, 60)
    world.commit({"README.md": Path("main.md"), "b c.md": listing("x/2", "x/3")}, 30)
    pages = [awesome(LIST, links_in(listing("x/1"))), sub_page(LIST, "b c.md", ["x/2", "x/3"])]
    run_pass(world.db, *pages)
    world.read()
    assert world.dates() == {"x/1": day(90), "2": day(90), "3": day(30)}
    assert sorted(world.told()) == ["added x/1", "added x/2", "added x/3"]


def test_a_split_that_no_crawl_has_seen_is_no_news_and_odd_bytes_do_no_harm(any_world):
    world = any_world
    world.commit(listing("x/1", "x/2"), 90)
    world.crawl()
    odd = f"https://[\0 https://github.com/x/1/{'漢' * 3000}\n".encode() + b"\xff\n"
    home = listing("x/1") + "\n- [More](more.md)\n\n"
    world.commit({"README.md": home.encode() + odd, "more.md": listing("x/2")}, 30)
    world.read()
    assert [change.change for change in world.changes() if change.repo == "x/2"] == ["added"]


def test_other_markup_is_dated_and_a_known_rename_is_no_news(world):
    line = "* `{0} <https://github.com/x/{0}>`_ - Words.\n"
    world.commit({"README.rst": line.format("oak")}, 90)
    world.commit({"README.rst": line.format("oak") + line.format("elm")}, 60)
    world.commit({"README.rst": None, "README.md": listing("x/oak", "x/elm")}, 40)
    world.commit(listing("x/oak", "y/ash"), 20)
    run_pass(world.db, renamed("x/elm", "y/ash"), awesome(LIST, [entry("x/oak"), entry("y/ash")]))
    world.read()
    assert world.dates() == {"oak": day(90), "ash": day(60)}
    assert {change.change for change in world.changes()} == {"added"}


def test_a_second_run_fetches_only_what_is_new(world):
    def bytes_read():
        world.server.log.clear()
        world.read()
        return sum(visit.written for visit in world.server.log)

    for number in range(12):
        world.commit({"README.md": listing("x/1"), "logo": os.urandom(20_000)}, 90 - number)
    world.commit({"logo": None}, 70)
    for number in range(4):
        world.commit(listing("x/1") + "\n" * number, 60)
    world.crawl()
    assert bytes_read() > 240_000
    assert bytes_read() < 1000
    world.commit(listing("x/1", "x/2"), 5)
    assert bytes_read() < 5000
    assert world.told() == ["added x/1", "added x/2"]


def test_a_rewritten_history_keeps_what_was_known(world):
    world.commit(listing("x/1"), 90)
    world.crawl()
    world.read()
    git(world.git.path(LIST), "update-ref", "-d", "refs/heads/main")
    world.commit(listing("x/1", "x/2"), 5, "Squashed")
    assert world.read()[1:3] == (1, True)
    world.crawl()
    assert world.dates() == {"x/1": day(90), "x/2": day(5)}
    assert world.told() == ["added x/1", "added x/2"]


def add_lists(project, github, tmp_path, *names):
    served = GitServer(github, tmp_path / "git")
    for name in names:
        added = add_list(github, name, "x/1", "x/2", "x/3", "x/4", "x/5")
        served.commit(name, {"README.md": added.readme}, days_ago=30)
    project.use(github).crawl(",".join(names), DEPTH_LIMIT=1)
    github.log.clear()
    return served


def test_the_command_gives_each_trouble_one_line(project, github, new_server, tmp_path):
    names = ["a/awesome-fine", "a/awesome-huge", "a/awesome-moved", "a/awesome-private"]
    served = add_lists(project, github, tmp_path, *names)
    served.commit(names[1], {"logo": os.urandom(1_500_000)})
    elsewhere = new_server()
    replies = {
        names[2]: Reply.redirect(f"{elsewhere.url}/b/c.git/info/refs?service=git-upload-pack"),
        names[3]: Reply(status=401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'}),
    }
    github.intercept = lambda v: replies.get(v.path[1:].partition(".")[0]) or served.answer(v)
    ended = project.run("history", "--max-size", "1", DOWNLOAD_DELAY=0.3, code=1)
    assert ended.err.splitlines()[:4] == [
        "a/awesome-huge was not read: it is over 1 MB (see --max-size).",
        "a/awesome-moved was not read: it has moved. Crawl again to learn its new name.",
        "a/awesome-private was not read: the clone was refused: the repository is private or gone.",
        "Read 1 of 4 lists, with 5 new changes.",
    ]
    assert not elsewhere.log
    assert not any("Authorization" in visit.headers for visit in github.log)
    assert min(gaps([visit for visit in github.log if visit.method == "GET"])) > 0.2
    assert "Read 1 of 1 list" in project.run("history", names[1].upper()).err
    dated = {link["source"]: link["listed_at"] for link in project.export("links")}
    assert dated == dict(zip(names, [day(30), day(30), None, None], strict=True))

    github.intercept = lambda _: Reply(status=429)
    ended = project.run("history", code=1)
    assert (ended.err.count("HTTP 429"), ended.err.count("again later")) == (1, 1)
    assert "not in the catalog" in project.run("history", "no/such", code=1).err
    project.env["PATH"] = str(tmp_path)
    assert project.run("history", code=1).err.startswith("Error: history needs git")


@pytest.mark.slow
def test_it_goes_on_after_a_kill(any_project, github, tmp_path):
    names = [f"a/awesome-{letter}" for letter in "abc"]
    served = add_lists(any_project, github, tmp_path, *names)
    github.intercept = lambda v: Reply(fault="hang") if names[1] in v.path else served.answer(v)
    running = any_project.start("history")
    github.wait_for(lambda: names[1] in "".join(github.paths()))
    assert "Another history" in any_project.run("history", code=1).err
    running.kill()
    github.intercept = served.answer
    github.log.clear()
    assert "Read 3 of 3 lists, with 10 new changes" in any_project.run("history").err
    assert names[1] in github.paths()[0]
    assert len(any_project.run("changes", "--json").records()) == 15
    assert [path.name for path in (any_project.data / "clones").iterdir()] == ["lock"]
