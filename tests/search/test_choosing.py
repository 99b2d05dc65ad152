"""What a project's page says, and the filters that help to choose one."""

import pickle
import time

import pytest

from crawler.errors import BadUsage
from crawler.search.names import NotInCatalog
from crawler.search.sites import points_inside
from crawler.text.times import DAY, iso
from tests.catalog.filling import awesome, entry, failed, gone, mention, page, renamed, repo
from tests.search.entries import names, site

LINT = entry("x/view", "Rules for hooks", title="view-lint", path="/tree/main/packages/lint")


def votes(catalog):
    return {hit.repo or hit.url: hit.lists for hit in catalog.top("all", limit=100)}


def test_an_entry_inside_a_repository_is_a_thing_of_its_own(add, catalog):
    add(
        awesome("a/list", [LINT]),
        awesome("b/list", [entry("x/view", "Draws pages")]),
        repo("x/view", stars=90_000),
    )
    shown = catalog.show("x/view")
    assert (shown.description, shown.lists) == ("Draws pages", 1)
    assert [each.repo for each in shown.listed_in] == ["b/list"]
    assert [(each.title, each.url) for each in shown.entries_inside] == [("view-lint", LINT.url)]
    (hit,) = catalog.search("rules for hooks")
    assert (hit.url, hit.title, hit.stars, hit.lists) == (LINT.url, "view-lint", None, 1)
    assert catalog.show(LINT.url).title == "view-lint"
    (listed,) = catalog.contents("a/list").sections[0].entries
    assert (listed.repo, listed.inside, listed.stars) == ("x/view", True, None)
    add(renamed("x/view", "x/scene"))
    add(gone("x/scene"))
    assert catalog.search("rules for hooks") == []


@pytest.mark.parametrize("database_url", [None])
def test_which_addresses_stand_for_the_whole_repository(add, catalog):
    whole = ["/tree/main", "/blob/main/README.md", "/releases/latest", "/actions", "#usage", "/"]
    inside = ["/wiki/Projects", "/issues/7", "/blob/main/docs/README.md", "/tree/main/sub"]
    entries = [entry(f"x/p{n}", title="It", path=path) for n, path in enumerate(whole + inside)]
    add(awesome("a/list", [*entries, entry("x/named", title="Named", path="/wiki")]))
    listed = catalog.contents("a/list").sections[0].entries
    assert [each.inside for each in listed] == [False] * 6 + [True] * 4 + [False]


@pytest.mark.parametrize(
    ("path", "title", "is_inside"),
    [
        ("/wiki", "Ferry", False),
        ("/wiki/Home", "Acme Ferry Server", False),
        ("/issues?q=is%3Aopen", "ferry-server", False),
        ("/releases/download/v1/ferry.zip", "Get it", False),
        ("#readme", "A ferry", False),
        ("/wiki", "Ferry's wiki", True),
        ("/issues", "Bug tracker", True),
        ("/tree/main/server", "Server", True),
    ],
)
def test_a_front_page_under_the_projects_name_is_for_the_project(path, title, is_inside):
    assert points_inside(f"https://github.com/acme/ferry-server3{path}", title) == is_inside


def test_only_others_recommendations_count_as_lists(add, catalog):
    ended = ["Deprecated", "⚠️ Unmaintained projects", "No longer maintained", "Editors (obsolete)"]
    ended += ["Archive", "Gold Sponsors", "Dead"]
    subjects = ["Dead code", "Archives and compression", "Finding outdated dependencies"]
    headings = [*ended, *subjects]
    add(
        awesome("a/list", [entry(f"o/p{n}", section=[x, "More"]) for n, x in enumerate(headings)]),
        awesome("x/awesome-web", ["x/web"]),
        awesome("b/list", [mention("x/web")]),
    )
    counted = votes(catalog)
    assert [counted[f"o/p{n}"] for n in range(len(headings))] == [0] * 7 + [1] * 3
    assert counted["x/web"] == 0
    assert [each.vote for each in catalog.show("o/p0").listed_in] == [0]


def test_the_lists_join_a_project_to_its_site(add, catalog):
    both = entry("fi/wiki-engine", "A wiki for teams", title="Fern")
    add(
        awesome(
            "a/list",
            [
                site("https://fern.test", "Fern", "Wiki for small teams"),
                site("https://getpress.test", "Press", "A fast static site generator"),
                site("https://atlas.test", "Atlas", "Maps of the night sky"),
                site("https://panel.test", "Panel", "Hosted product analytics"),
            ],
        ),
        awesome(
            "b/list",
            [
                both._replace(homepage="https://fern.test/"),
                entry("maker/press", "Static site generator"),
                entry("other/atlas", "Migrates database schemas"),
                entry("fan/panel", "A client for hosted product analytics"),
            ],
        ),
    )
    assert votes(catalog) == {
        "fi/wiki-engine": 2,
        "maker/press": 2,
        "https://atlas.test": 1,
        "other/atlas": 1,
        "https://panel.test": 1,
        "fan/panel": 1,
    }
    assert catalog.show("getpress.test").homepage == "https://getpress.test"
    add(gone("maker/press"), awesome("b/list", ["maker/press"]))
    assert {"https://fern.test", "https://getpress.test"} <= votes(catalog).keys()


def test_an_unrelated_neighbour_is_no_alternative(add, catalog):
    neighbours = {
        "x/mux": "A terminal multiplexer",
        "x/panes": "Terminal multiplexer with tabs",
        "x/fetch": "Prints facts about your system",
        "x/pics": "Shows pictures as characters",
    }
    add(
        awesome("a/list", [entry(*each, section=["Misc"]) for each in neighbours.items()]),
        repo("x/fetch", stars=90_000),
        repo("y/unlisted", description="A terminal multiplexer to replace mux", license="MIT"),
    )
    assert set(names(catalog.show("x/mux").similar)) == {"x/panes", "y/unlisted"}
    assert set(names(catalog.search("alternative to mux"))) == {"x/panes", "y/unlisted"}
    assert names(catalog.search("alternative to mux", license="mit")) == ["y/unlisted"]
    unknown = catalog.search("alternative to no/mux")
    assert (unknown, unknown.unmatched) == ([], ["no/mux"])


def test_a_search_for_alternatives_has_no_more_rows_than_show(add, catalog):
    add(
        awesome("a/list", [entry(name, "A terminal multiplexer") for name in ("x/mux", "x/panes")]),
        *(repo(f"y/p{n}", description="Multiplexer for terminal sockets") for n in range(5)),
    )
    assert names(catalog.search("alternative to mux")) == ["x/panes"]
    assert names(catalog.show("x/mux").similar) == ["x/panes"]


def test_a_repository_that_may_be_dead_gets_successors_too(add, catalog):
    add(
        awesome("a/list", [entry(name, "A terminal multiplexer") for name in ("x/mux", "x/panes")]),
        *(repo(f"y/p{n}", description="Multiplexer for terminal sockets") for n in range(5)),
    )
    found = names(catalog.search("alternative to x/mux"))
    assert (found[0], len(found)) == ("x/panes", 5)
    add(repo("x/mux"))
    assert names(catalog.search("alternative to x/mux")) == ["x/panes"]


def test_a_name_is_taken_as_its_rivals_mean_it(add, catalog):
    add(
        awesome("a/list", [entry("type/flex", "A typeface"), entry("type/serif", "A typeface")]),
        awesome("b/list", [site("https://tv.test", "Acme Flex", "Streams films")]),
        awesome("c/list", [site("https://films.test", "Flex", "Streams films")]),
        repo("x/reel", description="Streams films. An alternative to Flex"),
    )
    hits = catalog.search("alternative to flex")
    assert (hits.alternative_to, names(hits)) == ("https://films.test", ["x/reel"])


def test_a_starred_project_on_no_list_is_not_buried(add, catalog):
    add(
        *(awesome(f"{owner}/list", [entry("x/modest", "Reverse proxy")]) for owner in "ab"),
        repo("x/modest", stars=300),
        repo("x/famous", description="Reverse proxy", stars=60_000),
        repo("x/unknown", description="Reverse proxy", stars=300),
    )
    assert names(catalog.search("reverse proxy")) == ["x/famous", "x/modest", "x/unknown"]


def test_filters_for_choosing(add, catalog):
    lately, long_ago = (iso(time.time() - days * DAY) for days in (20, 900))
    add(
        awesome("l/awesome-python", [entry("x/unfetched", "Parser")]),
        repo("x/free", description="Parser", license="MIT", pushed_at=lately, language="Go"),
        repo("x/idle", description="Parser", license="MIT", pushed_at=long_ago, language="C#"),
        repo("x/big", description="Parser", license="GPL-3.0", stars=9000, language="JavaScript"),
    )

    def passing(**filters):
        found = sorted(names(catalog.search("parser", **filters)))
        assert found == sorted(names(catalog.top(**filters)))
        return found

    assert passing(license="mit") == passing(max_stars=100) == ["x/free", "x/idle"]
    assert passing(license="MIT", pushed_since="6mo") == passing(language="golang") == ["x/free"]
    assert passing(license="GPL-3.0, ISC") == passing(language="js") == ["x/big"]
    assert passing(language="c#") == passing(language="csharp") == ["x/idle"]
    assert passing(on_list="Awesome-Python") == passing(language="py") == ["x/unfetched"]
    for bad in ({"pushed_since": "soon"}, {"min_stars": 9, "max_stars": 1}):
        with pytest.raises(BadUsage) as raised:
            catalog.top(**bad)
        assert raised.value.argument == list(bad)[-1]
    with pytest.raises(NotInCatalog, match="Did you mean l/awesome-python") as raised:
        catalog.top(on_list="awesome-pyton")
    assert pickle.loads(pickle.dumps(raised.value)).suggestions == ["l/awesome-python"]
    assert catalog.filter_values()["license"] == ["MIT", "GPL-3.0"]


def test_having_no_results_is_explained(add, catalog):
    assert "catalog is empty" in str(catalog.why_empty())
    add(awesome("a/list", ["x/tool"]))
    assert "fetched a project's license" in str(catalog.why_empty(license="MIT"))
    add(repo("x/tool", language="Python", license="Apache-2.0"))
    assert catalog.why_empty(language="pyton").suggestions == ["Python"]
    assert catalog.why_empty(license="apache").suggestions == ["Apache-2.0"]
    assert catalog.why_empty(language="python", license="apache-2.0") is None


def test_a_hit_says_since_when_it_is_listed(add, db, catalog):
    add(awesome("a/list", ["x/old", "x/new", "x/undated"]), awesome("b/list", ["x/new"]))
    db.execute("UPDATE links SET listed_at = '2020-02-02' WHERE target_key <> 'x/undated'")
    db.execute(
        "UPDATE links SET listed_at = ? WHERE source_id = (SELECT id FROM repos WHERE key = ?)",
        iso(time.time())[:10],
        "b/list",
    )
    assert [(hit.listed_at, hit.newly_listed) for hit in catalog.top()] == [
        ("2020-02-02", True),
        ("2020-02-02", False),
        (None, False),
    ]


def test_a_section_that_its_subsection_cuts_is_one(add, catalog):
    paths = (["A"], ["A", "B"], ["A"])
    add(awesome("a/list", [entry(f"x/p{n}", section=path) for n, path in enumerate(paths)]))
    sections = catalog.contents("list").sections
    assert [(each.path, len(each.entries)) for each in sections] == [(["A"], 2), (["A", "B"], 1)]


def test_a_sites_page_is_shown_and_quoted(add, catalog):
    text = f"{'Nothing here. ' * 50}Sockets close. {'Filler. ' * 50}A socket delays its packets."
    add(page("http://x.test/tcp", "TCP", text), failed("http://x.test/slow", "timed out"))
    (hit,) = catalog.search("delayed sockets")
    assert hit.passage.startswith("…") and hit.passage.endswith("A socket delays its packets.")
    shown = catalog.show("http://x.test/tcp#top")
    assert (shown.kind, shown.title, shown.outcome) == ("page", "TCP", "ok")
    assert shown.fetched_at == "2026-06-01T12:00:00Z"
    with pytest.raises(NotInCatalog, match=r"failed \(timed out\)"):
        catalog.show("http://x.test/slow")
