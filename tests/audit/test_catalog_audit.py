import pytest

from crawler.audit.catalog_audit import audit
from crawler.errors import CrawlerError
from tests.catalog.filling import awesome, entry, failed, gone, mention, renamed, repo


@pytest.fixture
def findings(storage, db):
    return lambda: [(row["finding"], row["repo"]) for row in audit(storage, db, "A/List").findings]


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
    row = audit(storage, db, "a/list").problems[1]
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
        ("renamed", "x/former"),
        ("duplicate", "x/former"),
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
    assert "older copy" in audit(storage, db, "a/list").warning
