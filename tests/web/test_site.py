"""The site's pages, feeds and API, without a browser."""

import shutil
from dataclasses import asdict
from urllib.parse import urlencode, urlsplit

import feedparser
import jsonschema
import pytest
from parsel import Selector

from crawler import Catalog
from crawler.search.derived import refresh_storage
from tests.catalog.filling import awesome, fill, repo
from tests.web.reading import names, page, texts
from tests.web.sample import GUIDE, HOSTILE, WIDGETS, fill_sample


def test_every_link_leads_somewhere_and_text_stays_text(site):
    waiting, seen = ["/", "/search?q=script", "/search?q=oolong"], set()
    while waiting:
        if (path := waiting.pop()) in seen or "widget-" in path:
            continue
        seen.add(path)
        response = site.get(path)
        assert response.status_code == 200, path
        assert "default-src 'none'" in response.headers["content-security-policy"]
        if response.headers["content-type"].startswith("text/html"):
            found = Selector(response.text)
            assert not found.css("script, main img, [style], [onerror]"), path
            assert "None" not in found.xpath("string(//main)").get(), path
            for target in found.xpath("//@href | //@src").getall():
                assert urlsplit(target).scheme in ("", "http", "https"), path
                if target.startswith("/") and target.count("&") < 2:
                    waiting.append(target)
    assert {
        "/project/x/evil",
        "/list/a/list",
        "/api/link?" + urlencode({"url": GUIDE}, safe="/:"),
    } < seen
    assert texts(page(site, "/project/x/evil"), ".lead, blockquote") == [HOSTILE, HOSTILE]


def test_search_marks_filters_and_pages(site):
    found = page(site, "/search?q=crawling&language=go&topic=&min_stars=")
    assert texts(found, ".name") == ["x/spider"]
    assert texts(found, ".description mark") == ["Crawls"]
    assert names(site, "/search?q=crawler&archived=true") == ["x/small"]
    assert names(site, "/search?q=&topic=scraping") == ["x/spider"]
    first = page(site, "/search?q=widget&list=b/list")
    second = page(site, first.css("[rel=next]::attr(href)").get())
    assert sorted(texts(first, ".name") + texts(second, ".name")) == WIDGETS
    assert not second.css("[rel=next]")


def test_the_pages_of_a_ranking_join_up(site, sample, monkeypatch):
    monkeypatch.setattr("crawler.web.serve.pages.ROWS", 4)
    monkeypatch.setattr("crawler.web.serve.pages.BLOCK_ROWS", 12)
    shown, path = [], "/top"
    while path:
        found = page(site, path)
        shown += zip(map(int, texts(found, ".rank")), texts(found, ".name"), strict=True)
        path = found.css("[rel=next]::attr(href)").get()
    with Catalog(sample.data_dir) as catalog:
        assert shown == list(enumerate((hit.repo for hit in catalog.top(limit=99)), 1))


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("/search?q=qqqqzz", "Nothing matches “qqqqzz”"),
        ("/search?q=crawler&language=cobol", "Nothing passes these filters"),
        ("/top?page=9", "There is no page 9"),
        ("/changes?q=qqqqzz", "No changes match"),
        ("/list/c/list?only=gone", "No entry is gone"),
    ],
)
def test_an_empty_view_says_why(site, path, said):
    assert texts(page(site, path), ".empty h2") == [said]


def test_a_project(site):
    found = page(site, "/project/X/Spider")
    assert texts(found, "blockquote") == ["Crawls the web politely.", "The one I use"]
    assert texts(found, ".quotes a:first-child") == ["a/list", "b/list", "c/list"]
    points = [float(text.strip("+ ")) for text in texts(found, ".parts dd")]
    assert sum(points) == pytest.approx(float(texts(found, "#score b")[0]), abs=0.15)
    assert found.css("#stars svg").attrib["aria-label"].startswith("From 1,000 stars on 1 May 2026")
    assert texts(found, "#alternatives .name") == ["x/new"]
    assert texts(page(site, "/project/x/old"), "h1") == ["x/new"]


def test_a_list(site):
    found = page(site, "/list/a/list")
    assert texts(found, "section h2") == ["Web › Crawlers", HOSTILE, "Tools"]
    assert texts(found, "aside nav span")[1:] == ["Web", "Crawlers", HOSTILE, "Tools"]
    assert texts(found, "#web\\/crawlers .name") == ["small", "spider", "old", "dead"]
    assert texts(found, "#web\\/crawlers .flag") == ["archived", "now x/new", "gone"]
    assert names(site, "/list/a/list?sort=stars")[:4] == ["spider", "old", "dead", "small"]
    assert names(site, "/list/a/list?sort=pushed&sections=false")[:2] == ["small", "spider"]
    assert names(site, "/list/a/list?only=gone") == ["dead"]


def test_feeds(site):
    def titles(query):
        response = site.get(f"/changes.atom?{query}")
        feed = feedparser.parse(response.content, response_headers=dict(response.headers))
        assert (feed.bozo, feed.version) == (False, "atom10")
        return {entry.title for entry in feed.entries}

    assert titles("list=a/list") >= {"x/fresh added to a/list", "x/dead gone"}
    assert titles("q=parsers") == {"x/fresh added to a/list"}
    assert titles("list=c/list") == set()
    assert "- **Added** [x/fresh]" in site.get("/changes.md").text


def test_the_api_gives_the_catalogs_records_as_it_describes_them(site, sample):
    with Catalog(sample.data_dir) as catalog:
        hits = [asdict(hit) for hit in catalog.search("crawler")]
        changes = [change._asdict() for change in catalog.changes()]
    assert site.get("/api/search?q=crawler").json()["results"] == hits != []
    assert site.get("/api/changes?offset=1&limit=2").json() == {
        "results": changes[1:3],
        "has_more": True,
    }
    description = site.get("/api/openapi.json").json()
    filled = {
        "/api/search": "/api/search?q=crawler",
        "/api/link": f"/api/link?{urlencode({'url': GUIDE})}",
        "/api/project/{owner}/{name}": "/api/project/x/spider",
        "/api/list/{owner}/{name}": "/api/list/a/list",
    }
    assert len(description["paths"]) == 9
    for route, methods in description["paths"].items():
        schema = methods["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        answer = site.get(filled.get(route, route)).json()
        jsonschema.validate(answer, schema | {"components": description["components"]})
        assert answer.get("results") != [], route


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/search?q=a&min_stars=many", 400, "'min_stars' is wrong"),
        (f"/search?q=a&min_stars={10**30}", 400, "'min_stars' is wrong"),
        ("/search?q=a&q=b", 400, "'q' is given twice"),
        ("/search?q=" + "a" * 2001, 400, "at most 2000"),
        ("/search?q=a&list=no/such", 404, "no/such is not in the catalog"),
        ("/top?kind=page", 400, "'kind' is wrong"),
        ("/changes?since=soon", 400, "when 'soon' is"),
        ("/link", 400, "'url' is required"),
        ("/project/x/dead", 404, "x/dead is missing"),
        ("/project/x/%00", 400, "not OWNER/REPO"),
        ("/list/no/such", 404, "no/such"),
        ("/nowhere", 404, "no page at"),
    ],
)
def test_a_refusal_names_its_cause(site, path, status, cause):
    as_page, as_json = site.get(path), site.get(f"/api{path}")
    assert (as_page.status_code, as_json.status_code) == (status, status)
    assert cause in as_json.json()["error"]
    assert cause in texts(Selector(as_page.text), "main")[0]


def test_only_reading_and_only_under_a_loopback_name(site):
    assert site.post("/api/search").status_code == 405
    assert site.head("/top").status_code == 200
    assert site.get("/", headers={"Host": "[::1]:8000"}).status_code == 200
    assert site.get("/", headers={"Host": "other.example"}).status_code == 400


def test_the_site_follows_the_catalog(open_site, storage, monkeypatch):
    # So that only a change of the catalog can outdate an answer.
    monkeypatch.setattr("crawler.web.serve.queries.CACHE_SECONDS", 10**12)
    monkeypatch.setattr("crawler.web.serve.queries.SECONDS_BETWEEN_VERSION_CHECKS", 0)
    storage.catalog().close()
    with open_site(storage) as site:
        assert texts(page(site, "/"), "h1") == ["The catalog is empty"]
        fill_sample(storage)
        assert texts(page(site, "/"), "#top .name")[0] == "x/spider"
        for path in ("/search?q=crawler", "/project/x/spider", "/list/a/list", "/changes"):
            assert names(site, path)
        fill(storage, repo("x/late"))
        assert "not indexed yet" in site.get("/api/project/x/late").json()["error"]
        if not storage.database_url:
            shutil.rmtree(storage.data_dir)
            assert "There is no catalog" in site.get("/api/totals").json()["error"]
            fill(storage, awesome("d/list", ["y/other"]))
            refresh_storage(storage)
            assert names(site, "/top") == ["y/other"]
