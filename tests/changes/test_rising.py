import time

from crawler.search.derived import refresh
from crawler.search.filters import Filters
from crawler.search.top import rising
from crawler.text.times import iso
from tests.catalog.filling import awesome, outside, repo
from tests.catalog.passes import run_pass


def ago(days):
    return time.time() - days * 86400


def risen(db, **filters):
    refresh(db)
    return {
        row["repo"] or row["url"]: (row["lists_gained"], row["stars_gained"])
        for row in rising(db, "all", Filters(**filters), 10)
    }


def test_stars_count_by_how_recent_and_how_unusual_they_are(db):
    history = {
        "x/small": {20: 100, 0: 600},
        "x/famous": {20: 50_000, 10: 50_900, 0: 51_000},
        "x/rarely-seen": {300: 1000, 0: 1300},
        "x/once-hot": {90: 1, 40: 9000, 0: 9000},
        "x/unseen-since": {90: 1, 40: 9000},
        "x/falling": {20: 100, 0: 90},
        "x/new": {0: 9000},
    }
    for name, counts in history.items():
        run_pass(db, *(repo(name, stars=n, fetched_at=iso(ago(d))) for d, n in counts.items()))
    assert list(risen(db).items()) == [
        ("x/small", (0, 500)),
        ("x/famous", (0, 1000)),
        ("x/rarely-seen", (0, 30)),
    ]
    assert list(risen(db, min_stars=2000)) == ["x/famous"]


def test_lists_count_once_a_family_and_only_while_they_keep_the_entry(db):
    def lists(one, two):
        return [
            awesome("a/one", one),
            awesome("f/one", one, fork_of="a/one"),
            awesome("b/two", two),
        ]

    run_pass(db, lists(["x/first"], []), at=ago(90))
    run_pass(db, lists(["x/first"], ["x/long-ago"]), at=ago(60))
    run_pass(
        db, lists(["x/first", "x/both", "x/one"], ["x/long-ago", "x/both", "x/first"]), at=ago(9)
    )
    run_pass(db, lists(["x/first", "x/both", "x/one"], ["x/long-ago", "x/both"]))
    assert list(risen(db).items()) == [("x/both", (2, None)), ("x/one", (1, None))]


def test_an_outside_entry_rises_unless_it_is_a_repositorys_own_site(db):
    run_pass(db, awesome("a/one", []), repo("x/tool", homepage="https://tool.example"))
    links = [outside("https://www.tool.example/", "Tool"), outside("https://book.example/", "Book")]
    run_pass(db, awesome("a/one", links))
    assert risen(db) == {"x/tool": (1, None), "https://book.example/": (1, None)}


def test_a_recent_choice_rises_above_an_earlier_one_and_a_bulk_import(db):
    bulk = [f"bulk/p{number}" for number in range(5)]
    run_pass(db, awesome("a/one", []), awesome("b/two", []), at=ago(90))
    run_pass(db, awesome("a/one", ["x/earlier"]), at=ago(16))
    run_pass(db, awesome("a/one", ["x/earlier", "z/recent"]), awesome("b/two", bulk), at=ago(1))
    assert list(risen(db)) == ["z/recent", "x/earlier", *bulk]
    assert list(risen(db, on_list="b/two")) == bulk
