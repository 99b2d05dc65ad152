import json
import os
from hashlib import sha256

import pytest
from warcio.archiveiterator import ArchiveIterator

from crawler import workers
from crawler.catalog.results import Content, FetchResult, Outlink
from crawler.errors import CrawlerError
from crawler.export.documents import Documents
from crawler.extract.model import DocumentRules, Repository
from crawler.github import build_page, build_sub_page, render_markdown
from crawler.storage.raw import FolderStore
from crawler.urls.github import blob_url, sub_page_key
from tests.catalog.filling import FETCHED_AT, fill, gone, page, raw_page, renamed, repo

SITE = "https://x.test"


def store_pages(storage, bodies, headers=None):
    """`bodies` and `headers` are by URL."""
    results = [page(url, "Title") for url in bodies]
    pages = [
        raw_page(each, bodies[each.key].encode(), (headers or {}).get(each.key, {}))
        for each in results
    ]
    fill(storage, *results, pages={each.sha256: each for each in pages}.values())
    return pages


def store_repo(storage, name, readme, outlinks=()):
    result = repo(name)
    result.content.outlinks = list(outlinks)
    html = build_page(Repository(name, 1), render_markdown(readme, name, "HEAD/README.md"))
    fill(storage, result, pages=[raw_page(result, html, {})])


def read_documents(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_documents_are_the_readmes_and_the_live_distinct_pages(storage, exported):
    store_repo(storage, "a/B", "# Bee\n\n[Guide](docs/a.md) ![Logo](logo.png)")
    store_repo(storage, "a/empty", "")
    post = "<title>Tea</title><meta property=article:published_time content=2020-02-03><p>Steep"
    bodies = {f"{SITE}/a": post, f"{SITE}/a/copy": post, f"{SITE}/lost": "Lost"}
    store_pages(storage, bodies, {f"{SITE}/a": {"content-language": "en-GB"}})
    fill(storage, gone(f"{SITE}/lost", "page"))
    home = "https://github.com/a/B"
    documents = read_documents(exported("documents", "d.jsonl"))
    for each in documents:
        assert each.pop("sha256") == sha256(each["markdown"].encode()).hexdigest()
        assert each.pop("gone") is False
    assert documents == [
        {
            "url": home,
            "repo": "a/B",
            "title": "Bee",
            "markdown": f"# Bee\n\n[Guide]({home}/blob/HEAD/docs/a.md)"
            f" ![Logo]({home}/raw/HEAD/logo.png)",
            "language": None,
            "published_at": None,
            "fetched_at": FETCHED_AT,
        },
        {
            "url": f"{SITE}/a",
            "repo": None,
            "title": "Tea",
            "markdown": "Steep",
            "language": "en-GB",
            "published_at": "2020-02-03",
            "fetched_at": FETCHED_AT,
        },
    ]


def test_a_readme_that_its_home_page_cuts_short_is_whole(storage, exported):
    data = {"list": "a/b", "list_id": 1, "is_readme": True}
    url = blob_url("a/b", "main/README.md")
    store_repo(storage, "a/b", "Start", [Outlink(url, "sub_page", 0, data)])
    whole = FetchResult(sub_page_key("a/b", "README.md"), "sub_page", 1, data=data, outcome="ok")
    whole.content = Content(url, FETCHED_AT, record={})
    fill(storage, whole, pages=[raw_page(whole, build_sub_page("Start and end"), {})])
    [document] = read_documents(exported("documents", "d.jsonl"))
    assert document["markdown"] == "Start and end"


def test_one_document_by_url_or_name(storage, db):
    store_repo(storage, "a/b", "Readme")
    fill(storage, renamed("a/old", "a/b"))
    store_pages(storage, {f"{SITE}/": "Home"})
    raw = FolderStore(storage.data_dir / "pages", gzipped=True)
    expected = dict.fromkeys(["A/b", "a/old", "https://github.com/a/b#use"], "Readme")
    expected |= {SITE: "Home", f"{SITE}/#top": "Home", f"{SITE}/a/b": None, "": None}
    found = {name: Documents(db, raw, DocumentRules()).find(name) for name in expected}
    assert {name: each and each.markdown for name, each in found.items()} == expected


def test_workers_keep_the_order_and_a_bad_page_costs_only_itself(
    storage, exported, notes, tmp_path, monkeypatch
):
    monkeypatch.setattr(workers, "ITEMS_WITHOUT_WORKERS", 1)
    pages = store_pages(storage, {f"{SITE}/{n}": f"Page {n}" for n in range(10, 50)})
    files = [next(storage.data_dir.glob(f"pages/*/{each.sha256}*")) for each in pages[-2:]]
    files[0].unlink()
    files[1].write_bytes(b"junk")
    with pytest.raises(CrawlerError, match="could not be read: 2"):
        exported("documents", "d.jsonl")
    documents = read_documents(tmp_path / "d.jsonl")
    assert [each["markdown"] for each in documents] == [f"Page {n}" for n in range(10, 48)]
    assert [note.rpartition(" ")[2] for note in notes] == ["missing", "damaged"]


@pytest.mark.parametrize("name", ["documents.jsonl", "sitemap.txt", "warc.warc"])
def test_a_refresh_that_replaces_every_raw_page_costs_an_export_none(
    storage, exported, notes, monkeypatch, name
):
    urls = [f"{SITE}/{n}" for n in range(5)]
    store_pages(storage, {url: f"Old {url}" for url in urls})
    read = FolderStore._read

    def refresh_then_read(store, name):
        monkeypatch.setattr(FolderStore, "_read", read)
        store_pages(storage, {url: f"New {url}" for url in urls})
        return read(store, name)

    monkeypatch.setattr(FolderStore, "_read", refresh_then_read)
    what = name.partition(".")[0]
    path = exported(what, name)
    if what == "warc":
        with path.open("rb") as file:
            texts = [each.content_stream().read().decode() for each in ArchiveIterator(file)][1:]
    elif what == "documents":
        texts = [each["markdown"] for each in read_documents(path)]
    else:
        texts = [f"New {url}" for url in path.read_text().split()]
    assert (texts, notes) == ([f"New {url}" for url in urls], [])


def test_a_sitemap_leaves_out_noindex_and_non_canonical_pages(storage, exported, notes):
    index = "<link rel=canonical href=/index.html>"
    bodies = {
        "/": index,
        "/index.html": index,
        "/a": "<link rel=canonical href=a>",
        "/a?print": "<link rel=canonical href=a>Print",
        "/by-header": "1",
        "/draft": "<meta name=robots content=noindex>",
        "/private": "2",
    }
    headers = {
        f"{SITE}/by-header": {"link": '</s.css>; rel=preload, </a>; rel="canonical"'},
        f"{SITE}/private": {"x-robots-tag": "noindex"},
    }
    store_pages(storage, {SITE + path: body for path, body in bodies.items()}, headers)
    assert exported("sitemap", "s.txt").read_text().split() == [f"{SITE}/a", f"{SITE}/index.html"]
    assert [note.partition(": ")[2] for note in notes] == [
        f"2, such as {SITE}/a?print",
        f"2, such as {SITE}/draft",
    ]


def test_each_host_has_a_sitemap_of_its_own(storage, exported, notes, tmp_path):
    urls = ["http://a.test:81/", "https://b.test/", f"{SITE}/", f"{SITE}/a"]
    store_pages(storage, {url: url for url in urls})
    exported("sitemap", "s.txt")
    assert {file.name: file.read_text().split() for file in tmp_path.glob("s*.txt")} == {
        "s-http-a.test-81.txt": urls[:1],
        "s-b.test.txt": urls[1:2],
        "s.txt": urls[2:],
    }
    exported("sitemap", os.devnull)
    assert "a sitemap for each host" in notes[-1]
