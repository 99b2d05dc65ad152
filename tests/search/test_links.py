import pytest

from crawler.search.names import NotInCatalog
from tests.catalog.filling import awesome, entry, gone, page, renamed, repo
from tests.search.entries import names, site


def test_an_outside_entry_is_voted_for_found_and_shown(add, catalog):
    spellings = {"a": "http://www.Forge.test/", "b": "https://forge.test", "c": "http://forge.test"}
    add(
        *(awesome(f"{o}/list", [site(url, "Forge", "Hosts code")]) for o, url in spellings.items()),
        awesome("d/list", ["x/tool", site("https://other.test/", "Other")]),
        page("https://forge.test/", "Welcome"),
    )
    (hit,) = catalog.search("hosts code")
    assert (hit.kind, hit.repo, hit.url, hit.title) == ("link", None, spellings["b"], "Forge")
    assert (hit.lists, hit.description, hit.fetched) == (3, "Hosts code", False)
    assert names(catalog.top("all")) == [hit.url, "https://other.test/", "x/tool"]
    assert names(catalog.top()) == ["x/tool"]
    assert names(catalog.top("all", on_list="a/list")) == [hit.url]
    for name in ("HTTP://WWW.FORGE.TEST/", "forge.test"):
        assert [each.repo for each in catalog.show(name).listed_in] == [f"{o}/list" for o in "abc"]
        assert names(catalog.search(name))[0] == hit.url
    with pytest.raises(NotInCatalog, match="no list links to it"):
        catalog.show("https://forge.test/elsewhere")


def test_a_link_with_the_very_name_beats_a_starred_add_on(add, catalog):
    mixer, add_on = site("https://mixer.test", "Mixer"), entry("x/MixerGIS", "Maps for Mixer")
    add(awesome("a/list", [mixer, add_on]), repo("x/MixerGIS", stars=2000))
    add(awesome("b/list", [mixer]))
    assert names(catalog.search("mixer")) == [mixer.url, "x/MixerGIS"]


def test_an_outside_entry_follows_its_list(add, catalog):
    add(awesome("a/list", [site("https://forge.test", "Forge", "kettle")]))
    add(awesome("a/list", [site("https://forge.test", "Forge", "samovar")]))
    assert (len(catalog.search("kettle")), len(catalog.search("samovar"))) == (0, 1)
    add(awesome("a/list", []), awesome("b/list", [site("https://anvil.test", "Anvil")]))
    assert names(catalog.top("all")) == ["https://anvil.test"]
    add(gone("b/list"))
    assert catalog.top("all") == []


def test_a_projects_own_site_votes_for_it(add, catalog):
    def votes():
        return {hit.repo or hit.url: hit.lists for hit in catalog.top("all")}

    home, pages = "https://www.shark.test/", "https://Fins.github.io/Shark/"
    add(awesome("a/list", [site(home, "Shark")]), awesome("b/list", [site(pages, "Shark")]))
    assert votes() == {home: 1, pages: 1}
    add(repo("fins/shark", homepage="shark.test"))
    assert votes() == {"fins/shark": 2}
    assert catalog.show(home).repo == "fins/shark"
    add(repo("fins/shark", homepage=None))
    assert votes() == {"fins/shark": 1, home: 1}
    add(renamed("fins/shark", "fins/orca"))
    assert votes() == {"fins/orca": 1, home: 1}
    add(gone("fins/orca"))
    assert votes() == {home: 1, pages: 1}


def test_a_doubtful_claim_takes_no_votes(add, catalog):
    urls = ["https://whale.test", "https://twin.test", "https://fins.github.io/shark/blog/post"]
    add(
        awesome("a/list", [site(url, "It") for url in [*urls, "https://reef.test"]]),
        repo("fan/tutorial", homepage=urls[0]),
        repo("fan/whale", homepage=urls[0], fork_of="some/whale"),
        *(repo(name, homepage=urls[1]) for name in ("one/twin", "two/twin")),
        *(repo(name, homepage="https://reef.test") for name in ("reef/reef", "reef/website")),
        repo("fins/shark"),
    )
    assert {hit.repo or hit.url for hit in catalog.top("all") if hit.lists} == {*urls, "reef/reef"}


def test_the_blurb_is_the_one_that_describes_it(add, catalog):
    add(
        awesome("a/list", [entry("x/quill", "on GitHub")]),
        awesome(
            "b/list", [entry("x/quill", "A theme for a fast code editor", path="/tree/main/t")]
        ),
        awesome("c/list", [entry("x/quill", "A fast code editor with plugins"), "o/1", "o/2"]),
        awesome("d/list", [entry("x/quill", "Code editor"), "o/3"]),
        awesome("e/list", [entry("x/quill", "(easy) A fast code editor with plugins")]),
    )
    assert catalog.show("x/quill").description == "A fast code editor with plugins"
