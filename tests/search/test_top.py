import pytest

from crawler.search.derived import refresh
from crawler.search.filters import Filters
from crawler.search.top import novel, top
from crawler.text.times import iso
from tests.catalog.filling import awesome, gone, mention, renamed, repo


def others(prefix, count):
    return [f"{prefix}/p{number}" for number in range(count)]


@pytest.fixture
def ranks(db):
    def ranks(rank=top, kind="project"):
        return {row["repo"]: row for row in rank(db, kind, Filters(), 10_000)}

    return ranks


def test_a_young_project_on_three_lists_beats_an_archived_giant_on_one(add, ranks):
    add(
        *(awesome(f"{owner}/list", ["new/young", *others(owner * 2, 300)]) for owner in "abc"),
        awesome("d/list", ["old/giant"]),
        repo("new/young", stars=30, created_at="2026-03-01T00:00:00Z"),
        repo("old/giant", stars=200_000, archived=True),
    )
    assert list(ranks())[:1] == ["new/young"]
    assert ranks()["new/young"]["score"] > ranks()["old/giant"]["score"]


def test_one_owners_lists_forks_and_copies_count_once(add, ranks):
    original = ["x/target", *others("o", 30)]
    add(
        awesome("a/list", original, stars=900),
        awesome("a/another", ["x/target"]),
        awesome("b/list", ["x/target"], fork_of="A/list"),
        awesome("c/copied", [*original[:28], "c1/extra"]),
    )
    assert ranks()["x/target"]["lists"] == 1
    assert ranks()["c1/extra"]["lists"] == 1
    add(awesome("d/list", [*original[:5], *others("d1", 25)]))
    assert ranks()["x/target"]["lists"] == 2


def test_what_a_vote_is_worth(add, ranks):
    add(
        awesome("a/short", ["x/entry", mention("x/mention"), "a/own"]),
        awesome("b/dump", ["x/dumped", *others("o", 600)]),
        *(repo(f"user{number}/app", [mention("x/linked")]) for number in range(3)),
    )
    score = {name: row["score"] for name, row in ranks().items()}
    assert score["x/entry"] > score["x/dumped"] > score["x/linked"] > score["x/mention"]
    assert score["x/mention"] > score["a/own"]
    lists = {name: row["lists"] for name, row in ranks().items()}
    assert (lists["x/entry"], lists["x/mention"], lists["a/own"]) == (1, 0, 0)


def test_activity_counts_where_known(add, ranks):
    add(
        repo("a/idle", pushed_at="2019-01-01T00:00:00Z"),
        repo("b/unknown"),
        repo("c/busy", pushed_at="2026-05-30T00:00:00Z"),
    )
    assert list(ranks()) == ["c/busy", "b/unknown", "a/idle"]


def test_lists_are_ranked_apart_even_before_they_are_fetched(add, ranks):
    add(
        awesome("a/index", ["b/awesome-x", "c/awesome-y", "d/reading"]),
        awesome("b/awesome-x", ["e/project"]),
    )
    assert list(ranks()) == ["e/project"]
    assert set(ranks(kind="list")) == {"a/index", "b/awesome-x", "c/awesome-y", "d/reading"}


def test_the_gone_are_left_out_and_old_names_count_for_the_new(add, ranks):
    add(
        awesome("a/list", ["x/old", "x/dead", "x/lost"]),
        awesome("b/list", ["x/new"]),
        awesome("c/list", ["x/new", "x/orphan"]),
        repo("x/lost"),
    )
    add(gone("x/dead"), gone("x/lost"), gone("c/list"), renamed("x/old", "X/New"))
    assert {name: row["lists"] for name, row in ranks().items()} == {"X/New": 2}


def listed(db, days_ago, list_name, names):
    """Date some of a list's entries, as `history` does."""
    db.execute_in(
        "UPDATE links SET listed_at = ?"
        " WHERE source_id = (SELECT id FROM repos WHERE key = ?) AND target_key IN ({})",
        names,
        iso(db.now() - days_ago * 86400)[:10],
        list_name,
    )
    db.upsert("stale", "key", [{"key": name} for name in names])
    refresh(db)


def test_with_no_dates_novel_favours_the_young_and_the_little_known(add, ranks):
    old = {"created_at": "2012-01-01T00:00:00Z"}
    add(
        awesome("a/list", ["x/famous", "x/young", "y/obscure", "x/archived", "x/idle"]),
        repo("x/famous", stars=80_000, **old),
        repo("x/young", stars=20_000, created_at="2026-01-01T00:00:00Z"),
        repo("y/obscure", stars=200, **old),
        repo("x/archived", stars=1, archived=True),
        repo("x/idle", pushed_at="2020-01-01T00:00:00Z"),
        repo("x/unlisted", stars=1),
    )
    assert list(ranks(novel)) == ["x/young", "y/obscure", "x/famous"]


def test_novel_goes_by_the_first_listing_and_show_explains_it(add, db, ranks, catalog):
    days = {"f/fresh": 1, "e/earlier": 100, "u/unnoticed": 8, "r/renowned": 15, "o/old": 2000}
    stars = {"u/unnoticed": 3, "r/renowned": 90_000}
    add(
        awesome("a/list", days),
        *(awesome(f"{owner}/list", ["o/old", "e/earlier"]) for owner in "bcd"),
        *(repo(name, stars=stars.get(name, 200)) for name in days),
    )
    for name, days_ago in days.items():
        listed(db, days_ago, "a/list", [name])
    for owner in "bcd":
        listed(db, 0, f"{owner}/list", ["o/old", "e/earlier"])
    novelties = {name: row["novelty"] for name, row in ranks(novel).items()}
    assert list(novelties) == ["f/fresh", "e/earlier", "u/unnoticed", "r/renowned", "o/old"]
    parts = catalog.show("e/earlier").novelty_parts
    assert (parts.first_list, parts.added_that_week) == ("a/list", 1)
    assert (parts.age, parts.stars, parts.bulk) == (0.4629, 0.472, 1)
    assert parts.novelty == pytest.approx(novelties["e/earlier"]) == pytest.approx(21.85, abs=0.01)


def test_a_bulk_import_does_not_fill_the_page_of_the_novel(add, db, ranks):
    bulk = [f"bulk{number}/p" for number in range(40)]
    add(awesome("a/dump", bulk), awesome("b/list", ["x/recent", "y/years-ago"]))
    listed(db, 1, "a/dump", bulk)
    listed(db, 100, "b/list", ["x/recent"])
    listed(db, 900, "b/list", ["y/years-ago"])
    order = list(ranks(novel))
    assert (order[0], order[6], len(order)) == ("x/recent", "y/years-ago", 42)
