import time

from crawler.search.derived import refresh
from crawler.search.top import gains
from crawler.text.times import iso
from tests.catalog.filling import awesome, outside, repo
from tests.catalog.passes import run_pass


def ago(days):
    return time.time() - days * 86400


def risen(db, where="TRUE", *params):
    refresh(db)
    return {key: gain[1:] for key, gain in gains(db, (where, params), 10).items()}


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
    assert list(risen(db, "r.stars > ?", 2000)) == ["x/famous"]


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
    assert risen(db) == {"x/tool": (1, None), "//book.example": (1, None)}
