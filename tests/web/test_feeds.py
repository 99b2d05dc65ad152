import feedparser

from crawler.search.derived import refresh
from crawler.web.serve import pages as site_pages
from tests.catalog.filling import awesome, repo
from tests.catalog.passes import run_pass


def test_a_feed_has_next_pages_and_keeps_its_filters(open_site, storage, db, monkeypatch):
    monkeypatch.setattr(site_pages, "FEED_ROWS", 2)
    names = [f"x/p{number}" for number in range(6)]
    run_pass(db, awesome("a/list", ["x/out"]))
    run_pass(db, awesome("a/list", names), [repo(name, language="Go") for name in names[1:]])
    refresh(db)
    with open_site(storage) as site:
        pages = []
        url = "/changes.atom?kind=added&language=go"
        while url:
            pages.append(feedparser.parse(site.get(url).content))
            url = next((link.href for link in pages[-1].feed.links if link.rel == "next"), None)
        assert (
            "Older ones are at http://localhost/changes.md?page=2" in site.get("/changes.md").text
        )
        assert site.get("/changes.atom?kind=new").status_code == 400
    titles = [each.title for page in pages for each in page.entries]
    assert titles == [f"x/p{number} added to a/list" for number in range(1, 6)]
    assert ["subtitle" in page.feed for page in pages] == [True, True, False]
    assert len({page.feed.id for page in pages}) == 1
