import gzip

import pytest

from crawler.errors import LimitExceeded, UnreadablePage
from crawler.extract.sitemap import read_sitemap

SITE = "https://a.example"
URLSET = f"""
<?xml version="1.0"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:i="urn:image">
  <url><loc> {SITE}/a?x=1&amp;y=2&z=3 </loc><lastmod> 2026-01 </lastmod></url>
  <url><i:image><i:loc>{SITE}/p.png</i:loc></i:image><loc><![CDATA[/b?x&y]]></loc></url>
  <url><loc>ftp://a.example/c</loc></url><url><loc/></url><url/>
</urlset>"""


def read(body, max_size=10_000):
    return read_sitemap(body, f"{SITE}/sitemap.xml", max_size)


@pytest.mark.parametrize(
    "body",
    [URLSET.encode(), URLSET.encode("utf-16"), gzip.compress(URLSET.encode())],
    ids=["utf-8", "utf-16", "gzip"],
)
def test_url_set(body):
    assert read(body) == [
        (f"{SITE}/a?x=1&y=2&z=3", "2026-01", False),
        (f"{SITE}/b?x&y", None, False),
    ]


def test_index_and_plain_text():
    index = b"<sitemapindex><sitemap><loc>/s.xml</loc></sitemap></sitemapindex>"
    assert read(index) == [(f"{SITE}/s.xml", None, True)]
    assert read(f"\ufeff{SITE}/a\r\n\r\n{SITE}/a".encode()) == [(f"{SITE}/a", None, False)]


def test_entities_are_not_expanded():
    body = b'<!DOCTYPE urlset [<!ENTITY e "x">]><urlset><url><loc>/a&e;</loc></url></urlset>'
    assert read(body) == []


def test_inflating_stops_at_the_limit():
    with pytest.raises(LimitExceeded):
        read(gzip.compress(b" " * 10_001))


@pytest.mark.parametrize("body", [b"", b"<", b"Not found", b"<html></html>", b"\x1f\x8bjunk"])
def test_other_bodies_are_unreadable(body):
    with pytest.raises(UnreadablePage):
        read(body)
