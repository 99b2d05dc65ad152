import pytest

from crawler.audit.findings import WrittenLink
from crawler.audit.stored import audit_stored_list
from crawler.audit.suggestions import paste_line
from crawler.errors import CrawlerError
from crawler.extract.model import Link
from crawler.storage.raw import FolderStore
from tests.catalog.filling import awesome, entry, failed, gone, mention, renamed, repo


def audit(storage, db, name):
    return audit_stored_list(
        storage, db, FolderStore(storage.data_dir / "pages", gzipped=True), name
    )


@pytest.fixture
def findings(storage, db):
    return lambda: [(row["finding"], row["repo"]) for row in audit(storage, db, "A/List").rows()]


def test_problems_come_with_their_section(add, storage, db, findings):
    moved = entry("x/old", path="/tree/main/cli", section=["Apps", "Small"])
    add(
        awesome("a/list", ["X/FINE", "x/dead", moved, "x/shelved", mention("x/aside")]),
        repo("x/fine"),
        repo("x/shelved", archived=True),
        repo("y/New"),
        renamed("x/old", "y/New"),
        gone("x/dead"),
        gone("x/aside"),
    )
    assert findings() == [("gone", "x/dead"), ("renamed", "x/old"), ("archived", "x/shelved")]
    row = audit(storage, db, "a/list").rows()[1]
    assert row["new_url"] == "https://github.com/y/New/tree/main/cli"
    assert row["section"] == ["Apps", "Small"]


def test_what_could_not_be_checked_is_unknown_and_no_problem(add, storage, db, findings):
    add(awesome("a/list", ["x/slow", "x/limited", "x/waiting"]), repo("x/slow"), gone("x/limited"))
    add(failed("x/slow", "timed out"), failed("x/limited", "HTTP 429"))
    assert findings() == [("unknown", name) for name in ("x/slow", "x/limited", "x/waiting")]
    assert audit(storage, db, "a/list").problems == []


def test_only_the_same_place_twice_is_a_duplicate(add, findings):
    elsewhere = {"section": ["Elsewhere"]}
    links = [
        *("x/twice", entry("X/Twice", path="/#readme", **elsewhere)),
        *("x/base", mention("x/base", **elsewhere)),
        *(entry("x/mono", path=f"/tree/main/packages/{name}") for name in "ab"),
        *(entry("x/guide", path=f"#{name}") for name in ("go", "rust")),
        *("x/mono", entry("x/mono", "(part of mono) An ORM", title="mono.db", **elsewhere)),
        *("x/base2", "x/former"),
    ]
    add(awesome("a/list", links), renamed("x/former", "x/base2"))
    add(*(repo(f"x/{name}") for name in ("twice", "base", "base2", "mono", "guide")))
    assert findings() == [
        ("duplicate", "X/Twice"),
        ("duplicate", "x/former"),
        ("renamed", "x/former"),
    ]


def test_advice_comes_from_like_sections_of_like_lists(add, findings):
    ours = ["x/one", "x/two", "x/three"]
    unrelated = [entry(f"y/game{number}", section=["Games"]) for number in range(5)]
    add(
        awesome("a/list", ours),
        awesome("b/list", [*ours, "x/missing", "x/dead", "x/shelved", *unrelated]),
        awesome("c/list", ["x/one", "y/stranger"]),
        *map(repo, ours),
        repo("x/shelved", archived=True),
        gone("x/dead"),
    )
    assert findings() == [("suggestion", "x/missing")]


def test_an_unread_list_is_an_error_and_an_old_copy_a_warning(add, storage, db):
    add(failed("a/list", "timed out"), repo("a/project"))
    with pytest.raises(CrawlerError, match="timed out"):
        audit(storage, db, "a/list")
    with pytest.raises(CrawlerError, match="not a list"):
        audit(storage, db, "a/project")
    add(awesome("a/list", ["a/project"]))
    add(failed("a/list", "timed out"))
    assert "older copy" in audit(storage, db, "a/list").warnings[0]


def test_a_suggestion_has_its_section_and_its_line(add, storage, db):
    caches = [entry(f"x/cache{n}", "Keeps values.", section=["Caches"]) for n in range(3)]
    feeds = [entry(f"x/feed{n}", "Reads feeds.", section=["Feeds"]) for n in range(3)]
    by_site = Link(None, "https://fern.example/", "entry", "Ferns", None, ("Caches",))
    theirs = [entry(f"x/feed{n}", section=["Syndication"]) for n in range(3)]
    theirs += [
        entry(f"y/{name}", "Feeds.", section=["Syndication"]) for name in ("atom", "fern", "idle")
    ]
    add(
        awesome("a/list", [*caches, by_site, *feeds]),
        awesome("b/list", theirs),
        repo("y/atom", description="An [Atom] <b>reader"),
        repo("y/fern", homepage="http://www.fern.example"),
        repo("y/idle", pushed_at="2012-01-01T00:00:00Z"),
    )
    (row,) = [row for row in audit(storage, db, "a/list").rows() if row["paste"]]
    assert row["section"] == ["Feeds"]
    assert row["paste"] == r"- [atom](https://github.com/y/atom) - An \[Atom\] \<b\>reader."


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("  * **[a](u)**: Does a", "  * **[b](v)**: Does b"),
        ("1. [a](u) — Does a", "1. [b](v) — Does b"),
        ("| MIT | [a](u) | Does a |", "|  | [b](v) | Does b |"),
    ],
)
def test_a_line_to_paste_looks_like_the_one_above(model, expected):
    above = WrittenLink("u", description="Does a", text_line=1)
    assert paste_line("b", "v", "Does b.", above, model) == expected


@pytest.mark.parametrize("description", ["- Does b", "B — Does b", ":zap: b: Does b", "– Does b."])
def test_a_line_to_paste_has_one_title_and_one_separator(description):
    assert paste_line("b", "v", description, WrittenLink("u"), None) == "- [b](v) - Does b."


def test_what_a_list_has_or_is_not_about_is_not_suggested(add, storage, db):
    def editor(name, description="An editor in Rust.", **details):
        return entry(name, description, section=["Editors"], **details)

    ours = [editor(f"x/edit{n}") for n in range(4)]
    by_package = Link(None, "https://crates.example/elm", "entry", "Trees", None, ("Editors",))
    theirs = [editor(name) for name in ("y/new", "y/elm", "y/edit1", "y/in-c", "y/fork")]
    theirs += [editor("y/alias", title="Edit 2"), editor("y/other", "An editor.")]
    add(
        awesome("a/awesome-rust", [*ours, by_package]),
        awesome("b/list", [*ours, *theirs]),
        *(repo(each.target, language="Rust") for each in ours),
        repo("y/in-c", language="C"),
        repo("y/fork", fork_of="x/edit0"),
    )
    assert [row["repo"] for row in audit(storage, db, "a/awesome-rust").rows()] == ["y/new"]


def test_a_catalog_of_the_lists_alone_has_successors(add, storage, db):
    add(awesome("a/list", ["x/dead"]), awesome("b/list", ["x/dead", "y/heir"]), gone("x/dead"))
    assert [each.successors for each in audit(storage, db, "a/list").problems] == [["y/heir"]]


def test_what_is_over_has_living_successors(add, storage, db):
    beside = ["x/dead", "x/shelved", "y/heir", "y/also-shelved", entry("y/far", section=["Games"])]
    add(
        awesome("a/list", ["x/dead", "x/shelved"]),
        awesome("b/list", beside),
        gone("x/dead"),
        *(repo(name, archived=True) for name in ("x/shelved", "y/also-shelved")),
        *map(repo, ["y/heir", "y/far"]),
    )
    assert [each.successors for each in audit(storage, db, "a/list").problems] == [["y/heir"]] * 2
