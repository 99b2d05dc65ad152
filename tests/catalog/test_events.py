from itertools import permutations

import pytest

from crawler.catalog.events import count_changes
from crawler.catalog.results import Content, FetchResult, Kind, Outlink
from crawler.catalog.writer import CatalogWriter
from crawler.changes import Selection, read_changes
from crawler.storage import Storage
from tests.catalog.filling import (
    awesome,
    entry,
    gone,
    mention,
    outside,
    page,
    renamed,
    repo,
    sub_page,
)
from tests.catalog.passes import run_pass

LIST = "a/list"
SITE = "https://s.example"


@pytest.fixture
def sqlite(tmp_path):
    with Storage(tmp_path).catalog() as db:
        yield db


def home(*links):
    """The README of a list that has sub-pages."""
    result = awesome(LIST, links)
    result.content.outlinks = [Outlink(f"https://github.com/{LIST}/blob/x/a.md", Kind.SUB_PAGE, 0)]
    return result


def test_what_a_list_adds_and_drops_is_told_once_and_at_once(db):
    assert run_pass(db, awesome(LIST, ["x/kept", "x/dropped", "x/demoted"])) == []
    new = [entry("x/New", "Fresh."), entry("x/New", section=["Too"]), outside(SITE, "Site")]
    second = awesome(
        LIST, [*new, "x/kept", mention("x/demoted", section=["Thanks"]), mention("x/aside"), LIST]
    )
    assert run_pass(db, second, second, job="another", finish=False) == [
        ("added", SITE),
        ("added", "x/New"),
        ("removed", "x/demoted"),
        ("removed", "x/dropped"),
    ]
    record = next(read_changes(db, Selection("fresh")))
    assert record[1:8] == (
        "added",
        LIST,
        "x/New",
        "https://github.com/x/New",
        "New",
        "Fresh.",
        ["Tools"],
    )
    assert count_changes(db, 2) == {"added": 2, "removed": 2}


def test_another_section_or_spelling_is_no_news(sqlite):
    before = [
        "x/moved",
        "x/case",
        "x/old",
        mention("x/reworded"),
        outside("http://www.s.example/a/", "A"),
    ]
    run_pass(sqlite, awesome(LIST, before), renamed("x/old", "x/new"))
    after = [
        entry("x/moved", section=["Else"]),
        "X/Case",
        "x/reworded",
        "x/new",
        outside(f"{SITE}/a", "A"),
    ]
    assert run_pass(sqlite, awesome(LIST, after)) == []


def test_a_new_name_that_a_list_learns_before_us_is_only_a_rename(db):
    run_pass(db, awesome(LIST, ["x/old"]), repo("x/old", id=7))
    assert run_pass(db, awesome(LIST, ["x/new"]), repo("x/new", id=7)) == [("renamed", "x/new")]
    assert count_changes(db, 2) == {"renamed": 1}


def told(db):
    return [(c.change, c.title, c.old_url) for c in read_changes(db, Selection())]


def test_nothing_is_told_during_a_pass_that_it_then_withdraws(db):
    run_pass(db, awesome(LIST, ["x/old", "x/out"]), repo("x/old", id=7), repo("x/out"))
    after = awesome(LIST, ["x/new", entry("x/in", section=["Else"])])
    assert run_pass(db, after, finish=False) == [("added", "x/in")]
    news = run_pass(db, after, repo("x/new", id=7))
    assert news == [("removed", "x/out"), ("renamed", "x/new")]


def test_each_entry_into_one_repository_is_news(db):
    def part(name, branch="main"):
        return entry("x/contrib", title=name, path=f"/tree/{branch}/{name}")

    run_pass(db, awesome(LIST, [part("jwt"), part("csrf")]))
    run_pass(db, awesome(LIST, [part("jwt", "master"), part("otel"), part("zap")]))
    assert told(db) == [("added", "otel", None), ("added", "zap", None), ("removed", "csrf", None)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (outside(f"{SITE}/fern", "Fern", "A wiki"), entry("x/fern-wiki", "Notes", title="Fern")),
        (outside(f"{SITE}/a", "A book"), outside("https://t.example/b", "A book")),
        (entry("x/jar", "A cache in memory"), entry("y/jar", "A fast cache, in memory")),
        (entry("x/jar", "A cache in memory"), entry("y/pot", "A cache in memory")),
        (entry("x/jar", title="x/jar"), entry("y/jar", title="y/jar")),
        (entry("x/all", path="/tree/main/a"), entry("x/all", path="/tree/main/src/a")),
    ],
)
def test_a_mended_link_is_one_event_and_keeps_its_dates(sqlite, old, new):
    run_pass(sqlite, awesome(LIST, ["x/kept"]), at=1000)
    run_pass(sqlite, awesome(LIST, ["x/kept", old]), at=90_000)
    run_pass(sqlite, awesome(LIST, [new, "x/kept"]))
    assert told(sqlite) == [("relinked", new.title, old.url), ("added", old.title, None)]
    query = "SELECT first_seen, listed_at FROM links WHERE url = ?"
    assert sqlite.rows(query, new.url) == [("1970-01-02T01:00:00Z", "1970-01-02")]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (entry("x/cache", "Keeps values in memory"), entry("y/cache", "An HTTP proxy for builds")),
        (entry("x/one", "Official client"), entry("y/two", "Official client")),
        (entry("x/all", title="A", path="/tree/v/a"), entry("x/all", title="B", path="/tree/v/b")),
    ],
)
def test_a_lookalike_is_another_entry(sqlite, old, new):
    run_pass(sqlite, awesome(LIST, [old]))
    run_pass(sqlite, awesome(LIST, [new]))
    assert told(sqlite) == [("added", new.title, None), ("removed", old.title, None)]


@pytest.mark.parametrize(
    "links", [["x/1", "x/2"], [outside(SITE, "Site"), outside(SITE + "/b", "B")]]
)
def test_a_list_that_ends_tells_its_removals_and_one_that_we_misjudged_does_not(sqlite, links):
    run_pass(sqlite, awesome(LIST, links), awesome("b/list", links))
    mentions = [mention(link) for link in links if isinstance(link, str)]
    run_pass(sqlite, repo(LIST, text="Moved on."), repo("b/list", mentions, text="Site, and B"))
    assert [(c.change, c.list) for c in read_changes(sqlite, Selection())] == [
        ("removed", LIST)
    ] * 2


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_moving_between_pages_is_no_news_in_any_order(sqlite, order):
    run_pass(
        sqlite,
        home("x/1"),
        sub_page(LIST, "a.md", ["x/2", "x/out"]),
        sub_page(LIST, "b.md", ["x/3"]),
        at=1000,
    )
    pages = [home("x/3"), sub_page(LIST, "a.md", ["x/1"]), sub_page(LIST, "b.md", ["x/2", "x/in"])]
    assert run_pass(sqlite, *(pages[n] for n in order)) == [("added", "x/in"), ("removed", "x/out")]
    old = sqlite.rows("SELECT target FROM current_links WHERE first_seen < '1971' ORDER BY 1")
    assert old == [("x/1",), ("x/2",), ("x/3",)]


def test_a_first_reading_is_no_news_however_late(sqlite):
    run_pass(sqlite, awesome(LIST, ["x/1"], readme_truncated=True), repo("a/plain"))
    later = [sub_page(LIST, "", ["x/1", "x/2"]), sub_page(LIST, "a.md", ["x/3"])]
    assert run_pass(sqlite, *later, awesome("a/plain", ["x/1"])) == []
    cut = awesome(LIST, ["x/0", "x/1"], readme_truncated=True)
    assert run_pass(sqlite, cut, repo("a/plain", [mention("x/1")])) == [("added", "x/0")]


@pytest.mark.parametrize("is_mended", [True, False])
def test_a_removal_waits_one_pass_for_a_page_that_failed(db, is_mended):
    run_pass(db, home("x/1"), sub_page(LIST, "a.md", []))
    failure = FetchResult(f"{LIST}/blob/HEAD/a.md", "sub_page", 1, outcome="failed")
    assert run_pass(db, home(), failure) == []
    news = run_pass(db, home(), sub_page(LIST, "a.md", ["x/1"]) if is_mended else failure)
    assert news == ([] if is_mended else [("removed", "x/1")])


def test_an_entry_that_comes_back_is_news_and_keeps_its_first_seen(db):
    run_pass(db, awesome(LIST, ["x/same", "x/elsewhere"]), at=1000)
    run_pass(db, awesome(LIST, []))
    back = awesome(LIST, ["x/same", entry("x/elsewhere", section=["Else"])])
    assert run_pass(db, back) == [("added", "x/elsewhere"), ("added", "x/same")]
    assert db.rows("SELECT first_seen FROM current_links") == [("1970-01-01T00:16:40Z",)] * 2


def test_only_what_happens_to_a_known_repository_is_news(db):
    first = [repo("x/1"), repo("x/2"), repo("x/3"), repo("x/4", archived=True), gone("x/5")]
    assert run_pass(db, first, renamed("x/6", "x/7")) == []
    assert count_changes(db, 1) == {"renamed": 1}
    second = [repo("x/1", archived=True), gone("x/2"), renamed("x/3", "y/3"), *first[3:]]
    assert run_pass(db, second) == [("archived", "x/1"), ("gone", "x/2"), ("renamed", "y/3")]
    assert count_changes(db, 2) == {"archived": 1, "lost": 1, "renamed": 1}
    assert run_pass(db, second) == []


def test_reading_a_stored_page_again_is_no_news(storage, db):
    run_pass(db, awesome(LIST, ["x/1"]))
    CatalogWriter(db, None, "reparse", None).rewrite([awesome(LIST, ["x/2"])])
    assert run_pass(db, awesome(LIST, ["x/2"])) == list(read_changes(db, Selection())) == []


def test_a_sites_pages(db):
    def at(path, text=None, **facts):
        return page(f"{SITE}/{path}", path, text or path, **facts)

    failure = FetchResult(f"{SITE}/slow", "page", 1, outcome="failed")
    assert run_pass(db, [at("nonce"), at("edited"), at("lost"), at("old"), failure]) == []
    redirect = Content(f"{SITE}/old", "", outlinks=[Outlink(f"{SITE}/moved")])
    assert run_pass(
        db,
        [at("nonce", html_sha256="other"), at("edited", "new words"), at("slow")],
        [at("new/index", "new"), at("new"), gone(f"{SITE}/lost", "page")],
        FetchResult(f"{SITE}/old", "page", 1, outcome="moved", content=redirect),
        [at("moved", "old"), at("copy", "new")],
    ) == [
        ("added", f"{SITE}/new"),
        ("changed", f"{SITE}/edited"),
        ("gone", f"{SITE}/lost"),
        ("renamed", f"{SITE}/moved"),
    ]
    assert count_changes(db, 2) == {
        "added": 1,
        "changed": 1,
        "lost": 1,
    }
    assert run_pass(db, at("lost"), at("unseen"), job="another") == [("added", f"{SITE}/lost")]


def test_a_sites_job_is_known_by_its_arguments_in_any_jobdir(db):
    jobs = [("one", "site", "s"), ("two", "site", "s")]
    db.execute_values("INSERT INTO jobs VALUES {}", jobs)
    run_pass(db, page(f"{SITE}/1", "1", "1"), job="one", finish=False)
    assert run_pass(db, page(f"{SITE}/2", "2", "2"), job="one") == []
    assert run_pass(db, page(f"{SITE}/3", "3", "3"), job="two") == [("added", f"{SITE}/3")]
    db.execute("UPDATE jobs SET arguments = 't'")
    assert run_pass(db, page("https://t.example/", "T", "t"), job="two") == []


def test_writing_the_same_results_again_touches_no_record(tmp_path, sqlite):
    results = [awesome(LIST, ["x/1"]), repo("x/1", text="Hello"), page(SITE, "Home", "Hi")]
    reused = FetchResult("x/1", "repo", 1)
    run_pass(sqlite, results, at=1000)
    before = sqlite.value("SELECT total_changes()")
    run_pass(sqlite, results, reused, at=1000, finish=False)
    assert sqlite.value("SELECT total_changes()") - before == 4  # the pass, and its three visits
