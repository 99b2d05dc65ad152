import gzip

import pytest
from scrapy.exceptions import DropItem

from crawler.catalog.staged import staged
from crawler.parsing.parse import ParseInput, read
from crawler.pipelines.catalog import CatalogPipeline
from crawler.pipelines.dedupe import DedupePipeline
from crawler.pipelines.raw_html import RawHtmlPipeline
from tests.components import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def parsed(bench, path, html=b"<title>Soup</title><p>Leeks"):
    """A page's item, and what is staged with its lease."""
    lease = bench.lease(path)
    result = read(ParseInput("page", lease.row.url, 1, "2026-01-01T00:00:00Z", html), keep_raw=True)
    page = staged(lease)
    page.parsed = result.content
    page.gzipped = result.gzipped
    bench.spider.codec.records.add(lease)
    return bench.spider.item_for(result.content), page


def test_the_raw_page_is_staged_under_its_records_hash(bench):
    item, page = parsed(bench, "/a", b"<p>Leeks")
    bench.build(RawHtmlPipeline).process_item(item)
    sha256, content = page.raw
    assert (sha256, gzip.decompress(content)) == (item["html_sha256"], b"<p>Leeks")


@pytest.mark.parametrize(
    ("change", "title"),
    [
        (lambda item: {**item, "title": "Tidied"}, "Tidied"),
        (lambda item: {**item, "url": "http://elsewhere.example/"}, "Soup"),
        (lambda item: {name: item[name] for name in ("url", "fetched_at")}, "Soup"),
    ],
)
def test_a_record_is_staged_as_a_users_pipeline_left_it(bench, change, title):
    item, page = parsed(bench, "/a")
    _, other = parsed(bench, "/b", b"<p>Another")
    bench.build(CatalogPipeline).process_item(change(item))
    record = page.content.record
    assert (record["title"], record["html_sha256"]) == (title, item["html_sha256"])
    assert other.content is None


def test_an_item_that_is_no_record_passes_untouched(bench):
    _, page = parsed(bench, "/a")
    item = {"price": 3}
    for pipeline in (RawHtmlPipeline, CatalogPipeline):
        assert bench.build(pipeline).process_item(item) is item
    assert page.content is None and page.raw is None


def test_a_duplicate_is_kept_from_the_feeds_but_staged_for_the_catalog(bench):
    catalog = bench.build(CatalogPipeline)
    dedupe = bench.build(DedupePipeline)
    dedupe.open_spider()

    def is_dropped(path, html):
        item, page = parsed(bench, path, html)
        try:
            dedupe.process_item(catalog.process_item(item))
        except DropItem:
            return page.content.twin_digest != ""
        return False

    assert not is_dropped("/a", b"<p>Leeks")
    assert is_dropped("/b", b"<p>Leeks")
    assert is_dropped("/a/", b"<p id=nonce>Leeks")
    assert not is_dropped("/c", b"<p id=other>Leeks")
    dedupe.close_spider()
