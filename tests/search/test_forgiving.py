import pytest

from crawler.errors import BadUsage
from crawler.search import index, search, similar
from tests.catalog.filling import awesome, entry, page, repo
from tests.search.entries import names, site


def test_a_need_in_words_matches_in_part_and_says_where(add, catalog):
    sinkhole = entry("x/sinkhole", "Network-wide ad blocking", section=["Home", "DNS"])
    add(
        awesome("a/awesome-misc", [entry("x/sinkhole", "Runs on small boards")]),
        awesome("b/awesome-home", [sinkhole, entry("x/ping", "Network tester")], text="block ads"),
    )
    hits = catalog.search("block ads on my whole network")
    assert names(hits) == ["x/sinkhole", "x/ping"]
    assert (hits[0].matched.list, hits[0].matched.section) == ("b/awesome-home", ["Home", "DNS"])
    assert hits[0].words == ["ad", "blocking", "network"]
    assert names(catalog.search("awesome home"))[0] == "b/awesome-home"


def test_a_lists_subject_describes_its_entries(add, catalog):
    add(*(awesome(f"l/awesome-{s}", [entry(f"x/{n}", "An ORM")]) for s, n in ("ga", "rb")))
    assert names(catalog.search("r orm")) == ["x/b", "x/a"]


def test_typos(add, catalog):
    add(
        *(repo(f"x/k{n}", description="For Kubernetes") for n in range(25)),
        repo("x/slip", description="For Kuberentes"),
        repo("x/marionette", description="Drives C++ browsers"),
        repo("x/kubernetis"),
    )
    hits = catalog.search("C++ marionete")
    assert (names(hits), hits.corrected) == (["x/marionette"], "C++ marionette")
    assert catalog.search("amrionete").corrected == "marionette"
    assert catalog.search("kuberentes").corrected == "kubernetes"
    for sound in ("browser", "kubernetis", "zzzzzzzz"):
        assert catalog.search(sound).corrected is None


def test_alternatives_share_a_subject_or_say_so(add, catalog):
    frameworks = {"x/jazz": "A web framework with an ORM", "x/vial": "A tiny web framework"}
    famous = {"x/jazz": "Web framework", "x/whale": "Runs containers", "x/golf": "Web server"}
    add(
        awesome("a/list", [entry(*each, section=["Frameworks"]) for each in frameworks.items()]),
        *(
            awesome(f"{owner}/list", [entry(*each, section=["Famous"]) for each in famous.items()])
            for owner in "bc"
        ),
        awesome(
            "d/list",
            [
                entry("x/jazz-admin", "Admin for the Jazz web framework", section=["Frameworks"]),
                site("https://paid.test", "Mailman", "Sends requests to APIs", ["Clients"]),
                entry("x/hop", "An open alternative to Mailman", section=["Other"]),
                entry("x/export", "Exports Mailman collections", section=["Other"]),
            ],
        ),
    )
    hits = catalog.search("alternative to Jazz")
    assert (names(hits)[0], hits.alternative_to) == ("x/vial", "x/jazz")
    assert {"x/jazz", "x/jazz-admin"}.isdisjoint(names(hits))
    assert names(catalog.show("x/jazz").similar)[0] == "x/vial"
    assert names(catalog.search("mailman alternatives")) == ["x/hop"]
    assert catalog.search("alternative to containers of nothing").alternative_to is None


def test_all_of_a_long_page_is_searched(add, catalog):
    text = " ".join(f"w{number}" for number in range(30_000))
    add(
        page("http://x.test/long", "Sockets", f"{text} Nagle delays acknowledgement"),
        page("http://x.test/b", "B", "tcp"),
    )
    assert names(catalog.search("nagle")) == ["http://x.test/long"]
    assert len(catalog.search("nagle tcp")) == 2
    assert len(catalog.search("delayed acknowledgements")) == 1


def test_a_query_past_the_limit_is_refused(catalog):
    with pytest.raises(BadUsage, match="at most 2,000 characters"):
        catalog.search("web " * 1000)


def test_a_common_word_is_sought_in_texts_only_if_labels_give_too_few(add, catalog, monkeypatch):
    monkeypatch.setattr(search, "COMMON", 3)
    monkeypatch.setattr(search, "CANDIDATES", 1)
    add(*(repo(f"x/p{n}", description="web") for n in range(3)), repo("x/text", text="web"))
    assert names(catalog.search("web", limit=2)) == ["x/p0", "x/p1"]
    assert names(catalog.search("web"))[3:] == ["x/text"]


def test_a_common_word_alone_is_left_out_only_while_rarer_ones_give_plenty(
    add, catalog, monkeypatch
):
    monkeypatch.setattr(search, "COMMON", 3)
    monkeypatch.setattr(search, "CANDIDATES", 1)
    add(
        *(repo(f"x/rare{n}", description="lexer") for n in range(3)),
        *(repo(f"x/{word}{n}", description=word) for word in ("web", "fast") for n in range(4)),
        repo("x/both", description="fast web"),
        repo("x/famous", description="web", stars=90_000),
    )
    few = names(catalog.search("fast web lexer", limit=3))
    assert "x/both" in few and "x/famous" not in few
    assert len(catalog.search("fast web lexer")) == 13
    assert names(catalog.search("fast web lexer", limit=1, min_stars=80_000)) == ["x/famous"]


def test_an_alternative_needs_no_more_than_the_two_chief_words(add, catalog):
    blurbs = ["Terminal multiplexer", "A terminal multiplexer with panes and tabs"]
    add(
        *(awesome(f"a{n}/list", [entry("x/mux", blurb)]) for n, blurb in enumerate(blurbs)),
        awesome("b/other", [entry("x/rival", "Terminal multiplexer")]),
    )
    assert names(catalog.search("alternative to mux")) == ["x/rival"]


def test_a_name_is_found_among_all_that_mention_it(add, catalog, monkeypatch):
    monkeypatch.setattr(similar, "CANDIDATES", 2)
    monkeypatch.setattr(index, "NAMESAKE_CANDIDATES", 2)
    add(
        awesome("a/list", [entry(f"x/{name}", "Runs containers") for name in ("whale", "pod")]),
        *(repo(f"y/p{n}", description="Whale, whale, whale", stars=90_000) for n in range(3)),
    )
    hits = catalog.search("alternative to whale")
    assert (hits.alternative_to, names(hits)) == ("x/whale", ["x/pod"])


def test_a_lists_later_entry_for_a_part_does_not_say_what_a_thing_is(add, catalog):
    entries = [
        entry("x/jazz", "Web framework", section=["Web"]),
        entry("x/vial", "Web framework", section=["Web"]),
        entry("x/jazz", "Its mapper of tables", section=["Mappers"]),
        entry("x/rows", "Mapper of tables", section=["Mappers"]),
    ]
    add(awesome("a/list", entries))
    assert names(catalog.show("x/jazz").similar) == ["x/vial"]


def test_a_well_known_name_is_the_likeliest_reading_of_a_slip(add, catalog):
    famous = ["x/joplin", "x/grafana", "x/playwright"]
    add(
        *(awesome(f"{owner}/list", famous) for owner in "abcd"),
        *(repo(name, stars=50_000) for name in famous),
        *(repo(f"y/p{n}", description="Join tables") for n in range(30)),
        repo("y/slips", description="For graphana and playwrite"),
    )
    hits = catalog.search("jopin")
    assert (hits.corrected, hits.other_reading) == ("joplin", "join")
    for slip, meant in (("graphana", "grafana"), ("playwrite", "playwright")):
        hits = catalog.search(slip)
        assert (names(hits)[0], hits.other_reading) == (f"x/{meant}", slip)
        assert names(catalog.search(slip, as_typed=True)) == ["y/slips"]


def test_a_real_word_is_not_taken_for_a_distant_name_or_word(add, catalog):
    famous = ["x/agent", "x/ranger"]
    add(
        *(awesome(f"{owner}/list", famous) for owner in "abcd"),
        *(repo(name, stars=50_000) for name in famous),
        repo("y/commits", description="Amend commits"),
    )
    for word in ("amend", "raggeder"):
        assert catalog.search(word).corrected is None


def test_a_word_that_matched_nothing_is_named(add, catalog):
    add(repo("x/design", description="Design patterns", text="Factories"))
    assert catalog.search("knitting patterns").unmatched == ["knitting"]
    assert catalog.search("factory patterns").unmatched == []


@pytest.mark.parametrize("limit", [1, 7])
def test_every_page_is_cut_from_one_ranking(add, catalog, monkeypatch, limit):
    monkeypatch.setattr(search, "CANDIDATES", 6)
    said = ["HTTP client", "HTTP", "A client for an HTTP client", "Client", "Other"]
    add(
        *(
            repo(f"x/p{n}", description=said[n % 5], text="http" * (n % 2), stars=n * 37 % 50 * 99)
            for n in range(40)
        ),
        awesome("a/http", []),
    )
    whole = catalog.search("http client", limit=1000)
    pages = [catalog.search("http client", limit=limit, offset=n) for n in range(0, 36, limit)]
    assert [hit for each in pages for hit in each] == whole
    assert {each.total for each in pages} == {len(whole)} == {36}
    assert [each.has_more for each in pages] == [True] * (len(pages) - 1) + [False]
