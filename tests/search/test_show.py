import pytest

from crawler.errors import BadUsage, CrawlerError
from crawler.search.show import show
from tests.catalog.filling import awesome, entry, failed, gone, renamed, repo


def test_a_repository_by_any_of_its_names(add, storage, db):
    add(
        awesome("a/list", ["x/Mole", "x/near", "x/nearer"]),
        awesome("a/second", [entry("old/mole", "Digs", section=["Dig", "Deep"], title="Moley")]),
        awesome("b/list", ["x/mole", "x/nearer"]),
        repo("x/Mole", stars=999, archived=True),
        renamed("old/mole", "x/Mole"),
    )
    shown = show(storage, db, "x/mole")
    for name in ("X/MOLE", "old/mole", "git@github.com:x/Mole.git", "github.com/x/mole/tree/v1"):
        assert show(storage, db, name) == shown
    assert (shown["repo"], shown["lists"], shown["old_names"]) == ("x/Mole", 2, ["old/mole"])
    assert [(each["repo"], each["vote"] > 0) for each in shown["listed_in"]] == [
        ("a/second", True),
        ("b/list", True),
        ("a/list", False),
    ]
    first = shown["listed_in"][0]
    assert (first["section"], first["title"], first["description"]) == (
        ["Dig", "Deep"],
        "Moley",
        "Digs",
    )
    parts = shown["score_parts"]
    points = parts["lists"] + parts["stars"] + parts["activity"]
    assert (parts["stars"], shown["score"]) == (
        3,
        pytest.approx(points * parts["factor"], abs=1e-3),
    )


def test_similar_projects_share_sections_and_are_alive(add, storage, db):
    beside = ["x/mole", "x/near", "x/nearer", "x/dead", "x/shelved"]
    add(
        awesome("a/list", [*beside, entry("x/far", section=["Other"])]),
        awesome("b/list", ["x/mole", "x/nearer"]),
        repo("x/shelved", archived=True),
        gone("x/dead"),
    )
    assert [row["repo"] for row in show(storage, db, "x/mole")["similar"]] == ["x/nearer"]


def test_what_is_not_there_says_why(add, storage, db):
    add(awesome("a/list", [entry("x/slow", "Plods"), "x/dead"]))
    add(failed("x/slow", "timed out"), gone("x/dead"))
    slow = show(storage, db, "x/slow")
    assert (slow["fetched"], slow["description"], slow["reason"]) == (False, "Plods", "timed out")
    with pytest.raises(CrawlerError, match=r"gone \(HTTP 404\)"):
        show(storage, db, "x/dead")
    with pytest.raises(CrawlerError, match="no crawl has met it"):
        show(storage, db, "x/never")
    with pytest.raises(BadUsage, match="Did you mean x/slow"):
        show(storage, db, "slow")
