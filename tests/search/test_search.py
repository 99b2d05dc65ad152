import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crawler.errors import CrawlerError
from crawler.search.filters import Filters
from crawler.search.search import Matcher, search
from tests.catalog.filling import awesome, entry, gone, page, renamed, repo


@pytest.fixture
def find(db):
    def find(text, limit=20, **filters):
        rows = search(db, text, Filters(**filters), limit).rows
        return [row["repo"] or row["url"] for row in rows]

    return find


def test_words_are_found_wherever_they_stand(add, find):
    listed = entry("a/listed", "Sorts laundry", title="Hamper", section=["Chores"])
    add(
        awesome("l/awesome-home", [listed]),
        repo("b/FastKettle", description="Boils water", topics=["tea-time"], text="Descale it"),
        page("http://blog.test/soup", "Leek soup", "Simmer gently"),
    )
    assert find("laundry") == find("hamper") == find("chores") == ["a/listed"]
    for words in ("kettle", "fastkettle", "water", "tea", "descale", "water descale"):
        assert find(words) == ["b/FastKettle"], words
    assert find("leek") == find("simmer") == ["http://blog.test/soup"]
    assert sorted(find("water laundry")) == ["a/listed", "b/FastKettle"]


def test_what_people_type(add, find):
    described = {
        "a/cxx": "A C++ compiler",
        "a/c": "A C compiler",
        "a/sharp": "C# bindings for .NET",
        "a/runtime": "A Node.js runtime",
        "a/spider": "一个简单的网络爬虫框架",
        "a/bar": "Café menus, ПРИВЕТ",
        "a/reader": "A PostgreSQL log parser",
        "a/tsdb": "A timeseries store for Kubernetes",
    }
    add(*(repo(name, description=text) for name, text in described.items()))
    expected = {
        "a/cxx": ["c++", "C++ compiler", "cpp"],
        "a/c": ["c"],
        "a/sharp": ["c#", ".net"],
        "a/runtime": ["node.js", "nodejs", '"node', "runtime*", "(runtime)", "-runtime"],
        "a/spider": ["爬虫", "网络爬虫", "虫"],
        "a/bar": ["cafe", "CAFÉ", "привет", "ｍｅｎｕ"],
        "a/reader": ["postgres", "a tool for parsing logs", "logging"],
        "a/tsdb": ["time series", "k8s", "kuber"],
    }
    for name, queries in expected.items():
        for query in queries:
            assert find(query)[:1] == [name], query
    assert find("爬框") == find("'") == find("") == find("x" * 2000) == []


def test_any_text_is_a_query(add, find):
    add(repo("a/b", description="x" * 3000 + " AND NEAR"))
    syntax = st.sampled_from(["AND", "NEAR(", '"', "'", "\\", ":*", "^", "%", "?", "a/b", " ", "é"])

    @settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=HealthCheck)
    @given(st.lists(syntax | st.text(max_size=5)).map("".join))
    def check(text):
        assert find(text) in ([], ["a/b"])

    check()


def test_a_name_or_url_comes_first(add, find):
    add(
        repo("tiny/mole", stars=0),
        repo("big/tiny-mole", description="Like tiny/mole", stars=90_000),
        renamed("old/name", "tiny/mole"),
    )
    for text in ("Tiny/Mole", "https://github.com/tiny/mole/issues/1", "old/name"):
        assert find(text)[0] == "tiny/mole"


def test_relevance_is_blended_with_quality(add, find):
    add(
        repo("a/good", description="A web crawler", stars=5000),
        repo("b/poor", description="A web crawler", stars=3),
        repo("c/giant", description="An editor", text="Not a web crawler", stars=200_000),
        awesome("d/links", [], text="web crawler " * 50, stars=200_000),
    )
    assert find("web crawler") == ["a/good", "b/poor", "c/giant"]
    assert find("web crawler", limit=1) == ["a/good"]


def test_a_close_match_is_not_crowded_out_by_better_scored_loose_ones(add, find):
    add(*(repo(f"big/n{n}", text="mentions sieve", stars=9000) for n in range(150)))
    add(repo("small/sieve", stars=40))
    assert find("sieve")[0] == "small/sieve"
    assert len(find("sieve", limit=500)) == 151


def test_filters(add, find):
    add(
        awesome("l/awesome-rust", [entry("d/unfetched", "A parser"), "old/parser", "b/parser"]),
        renamed("old/parser", "a/parser"),
        repo("a/parser", language="Rust", topics=["cli"], stars=500),
        repo("b/parser", language="Go", topics=["client"], stars=50, archived=True),
        repo("c/parser", topics=["rust"], stars=5),
    )
    assert sorted(find("parser", language="RUST")) == ["a/parser", "c/parser", "d/unfetched"]
    assert find("parser", topic="CLI") == ["a/parser"]
    assert find("parser", topic="%") == []
    on_list = find("parser", on_list="https://github.com/L/awesome-rust#readme")
    assert sorted(on_list) == ["a/parser", "b/parser", "d/unfetched"]
    assert sorted(find("parser", min_stars=50)) == ["a/parser", "b/parser"]
    assert find("parser", archived=True) == ["b/parser"]
    assert sorted(find("parser", archived=False)) == ["a/parser", "c/parser", "d/unfetched"]
    with pytest.raises(CrawlerError, match="not in the catalog"):
        find("parser", on_list="no/such")


def test_a_page_is_found_once_and_not_when_gone(add, find):
    add(page("http://x.test/stew/", "Stew", "beans"), page("http://x.test/pie", "Pie", "beans too"))
    add(page("http://x.test/stew", "Stew", "beans"), gone("http://x.test/pie", "page"))
    assert find("beans") == ["http://x.test/stew"]


def test_a_matcher_finds_what_the_search_does(add, db):
    add(
        awesome("l/awesome-rust", [entry("a/listed", "Blocks ads on a network")]),
        repo("b/readme", description="Blocks", text="No more ads", language="Go"),
        repo("c/half", description="Blocks of wood"),
    )

    def found(text, **filters):
        matcher = Matcher(db, text, Filters(**filters))
        return [key for key in ("a/listed", "b/readme", "c/half") if matcher.finds(key, "")]

    assert found("block ads") == found("blokcs ads") == ["a/listed", "b/readme"]
    assert found("block ads on my whole network") == found("rust ads") == ["a/listed"]
    assert found("block ads", language="go") == found("", language="go") == ["b/readme"]
    assert Matcher(db, "block ads", Filters()).finds("x/dropped", "An ad blocker")
    assert Matcher(db, "c++", Filters()).finds("x/dropped", "For C++")
