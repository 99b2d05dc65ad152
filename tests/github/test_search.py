import random
from datetime import UTC, datetime

import pytest

from crawler.errors import BadUsage
from crawler.github.search import MAX_RESULTS, ResultPage, checked_query, split
from tests.standin.repo import Repo
from tests.standin.search import matching


def made_up(count, created, stars):
    rng = random.Random(1)
    times = (datetime.fromtimestamp(created(rng), UTC) for _ in range(count))
    return [
        Repo(f"a/r{number}", number, stars=stars(rng), created_at=f"{time:%Y-%m-%dT%H:%M:%SZ}")
        for number, time in enumerate(times)
    ]


def leaves(repos, query, asked):
    """The matches of each part that needs no more splitting."""
    found = matching(repos, query)
    asked.append(query)
    sample = [{"createdAt": repo.created_at, "stargazerCount": repo.stars} for repo in found[:100]]
    parts = split(query, ResultPage(len(found), sample, None))
    return [leaf for part in parts for leaf in leaves(repos, part, asked)] if parts else [found]


WORLDS = {
    "spread": made_up(6000, lambda r: r.randrange(12 * 10**8, 17 * 10**8), lambda r: 100),
    "one day": made_up(3000, lambda r: 1600000000 + r.randrange(86400), lambda r: r.randrange(200)),
    "one second": made_up(3000, lambda r: 1600000000, lambda r: int(99 * r.paretovariate(1))),
    "outside GitHub's years": made_up(3000, lambda r: r.randrange(4 * 10**9), lambda r: 100),
}


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(
    "query",
    [
        "stars:>=100",
        "Stars:50..150 created:>2012-03-04",
        "a created:*..2020-09-13T20:00:00+02:00",
        "created:<2020-09-14 stars:<101",
        "created:1970-01-01..9000-01-01",
    ],
)
def test_the_parts_fit_and_hold_each_match_once(world, query):
    repos, asked = WORLDS[world], []
    parts = leaves(repos, query, asked)
    found = sorted(repo.id for part in parts for repo in part)
    assert found == sorted(repo.id for repo in matching(repos, query))
    assert max(map(len, parts)) <= MAX_RESULTS
    assert len(asked) <= 60
    assert all(part.lower().count(name) <= 1 for part in asked for name in ("stars:", "created:"))


def test_what_nothing_tells_apart_is_left_whole():
    repos = made_up(1200, lambda r: 1600000000, lambda r: 7)
    assert max(map(len, leaves(repos, "a", []))) == 1200


@pytest.mark.parametrize(
    ("given", "first", "last"),
    [
        ("2024", "2024-01-01T00:00:00Z", "2024-12-31T23:59:59Z"),
        ("2024-02", "2024-02-01T00:00:00Z", "2024-02-29T23:59:59Z"),
        ("2023-12..2024-01-31", "2023-12-01T00:00:00Z", "2024-01-31T23:59:59Z"),
    ],
)
def test_the_parts_keep_within_a_year_or_a_month(given, first, last):
    parts = split(f'"a stars:b" created:{given}', ResultPage(1100, [], None))
    assert parts[0].startswith(f'"a stars:b" created:{first}..')
    assert parts[-1].endswith(f"..{last}")


def test_a_query_has_one_spelling():
    assert checked_query('\ufeff "two words"\r\n\xa0stars:>=1 ') == '"two words" stars:>=1'


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (" ", "needs a query"),
        (["stars:>1"], "expected one query"),
        ("caf\udce9", "not in UTF-8"),
        ('"open', "never closed"),
        ("x" * 601, "at most 600 bytes"),
        ("stars:>=1k", "Can't read 'stars:>=1k'"),
        ("stars:=>5", "Can't read"),
        ("stars: 5", "Can't read"),
        ("stars:", "quote the query"),
        ("https://github.com/search?q=stars%3A%3E5", "not its URL"),
        ("stars:9..1", "ends before it begins"),
        ("stars:>1 stars:<9", "stars: twice"),
        ("pushed:>yesterday", "Can't read"),
        ("created:2024-13-01", "Can't read"),
        ("stars:≥100", "Can't read"),
        ("'stars:>=100'", "Leave out the quotation marks"),
    ],
)
def test_a_query_that_cannot_be_meant_is_refused(query, message):
    with pytest.raises(BadUsage, match=message):
        checked_query(query)
