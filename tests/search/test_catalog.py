from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler.errors import BadUsage, StorageError
from crawler.library.catalog import Catalog
from crawler.library.records import Totals
from crawler.search.names import NotInCatalog
from tests.catalog.filling import awesome, entry, fill, gone, page, renamed, repo
from tests.search.entries import names, site


def test_pages_of_results_follow_each_other(add, catalog):
    add(awesome("a/list", [entry(f"o{n}/p", "A kettle") for n in range(5)]))
    pages = [catalog.search("kettle", limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [each.has_more for each in pages] == [True, True, False]
    assert [hit for each in pages for hit in each] == catalog.search("kettle")
    for rank in (catalog.top, catalog.novel):
        assert rank(limit=2, offset=3) == rank()[3:] != []
    for bad in ({"limit": 0}, {"offset": -1}, {"kind": "lists"}):
        with pytest.raises(BadUsage):
            catalog.top(**bad)


def test_no_owner_fills_the_page_of_the_novel(add, catalog):
    many = [f"busy/p{number}" for number in range(30)]
    add(awesome("a/list", many), awesome("b/list", [*many[:15], "x/quiet", "y/quiet"]))
    assert names(catalog.novel(limit=4))[2:] == ["x/quiet", "y/quiet"]
    assert len(catalog.novel(limit=100)) == 32


def test_a_lists_contents_and_the_records(add, catalog):
    links = [
        entry("x/old", section=["Z"]),
        site("https://forge.test", "Forge", section=["Z"]),
        entry("x/dead", section=["A", "B"]),
    ]
    add(awesome("a/list", links), renamed("x/old", "x/New"), repo("x/New", archived=True))
    add(gone("x/dead"), page("http://x.test/", "Home"))
    sections = catalog.contents("A/list").sections
    assert [
        (section.path, [(e.repo, e.stars, e.archived, e.renamed, e.gone) for e in section.entries])
        for section in sections
    ] == [
        (["Z"], [("x/New", 100, True, True, False), (None, None, None, False, False)]),
        (["A", "B"], [("x/dead", None, None, False, True)]),
    ]
    with pytest.raises(NotInCatalog):
        catalog.contents("x/new")
    assert catalog.totals() == Totals(projects=1, lists=1, links=1, pages=1)
    shown = catalog.show("x/old")
    assert [(each.day, each.stars) for each in shown.star_history] == [("2026-06-01", 100)]
    assert [(r.repo, r.lists, r.score) for r in catalog.repos()][1] == ("x/New", 1, shown.score)
    assert [link.section for link in catalog.links()] == [["Z"], ["Z"], ["A", "B"]]
    assert [each.title for each in catalog.pages()] == ["Home"]


def test_threads_share_a_catalog_that_never_writes(storage):
    fill(storage, repo("a/b", description="kettle"))
    with Catalog(storage.data_dir, storage.database_url, auto_refresh=False) as catalog:
        assert catalog.search("kettle") == []
        catalog.refresh()
        with ThreadPoolExecutor(4) as threads:
            found = list(threads.map(catalog.search, ["kettle"] * 20))
    assert list(map(names, found)) == [["a/b"]] * 20


def test_a_missing_catalog_is_not_made(tmp_path):
    with pytest.raises(StorageError, match="no catalog"):
        Catalog(tmp_path / "none").top()
    assert not (tmp_path / "none").exists()
