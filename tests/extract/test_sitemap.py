import gzip
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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


@pytest.mark.parametrize(
    "body",
    [
        f"""<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom"><channel>
        <link>{SITE}/</link><atom:link href="{SITE}/feed" rel="self"/>
        <image><url>{SITE}/logo.png</url><link>{SITE}/</link></image>
        <item><link>{SITE}/a</link><pubDate>first</pubDate></item></channel></rss>""",
        f"""<r:RDF xmlns:r="urn:rdf" xmlns="http://purl.org/rss/1.0/" xmlns:dc="urn:dc">
        <item><link>{SITE}/a</link><dc:date>first</dc:date></item></r:RDF>""",
        """<feed xmlns="http://www.w3.org/2005/Atom"><link href="/"/><updated>now</updated><entry>
        <link rel="edit" href="/edit"/><link href="/a"/><updated>then</updated></entry></feed>""",
        """<feed xmlns="http://purl.org/atom/ns#" version="0.3"><entry>
        <link rel="alternate" href="/a"/><modified>then</modified></entry></feed>""",
        """<urlset xmlns:x="http://www.w3.org/1999/xhtml"><url><x:link rel="alternate" href="/de"/>
        <loc>/a</loc><lastmod>then</lastmod></url><url><loc>/cut-o""",
    ],
    ids=["rss 2", "rss 1", "atom 1", "atom 0.3", "translated and cut off"],
)
def test_feeds_and_extensions(body):
    assert read(body.encode()) == [(f"{SITE}/a", "then" if "then" in body else None, False)]


PARTS = ["<urlset>", "</urlset>", "<url>", "</url>", "<loc>", "</loc>", "<x:y>", "<![CDATA[", "]]>"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*PARTS, "<?xml ", "<!DOCTYPE a [", "&e;", "&#0;", *"<&/a\0"])))
def test_any_markup_gives_urls_or_a_plain_error(parts):
    with suppress(UnreadablePage):
        assert all(entry.url.startswith("https://") for entry in read("".join(parts).encode()))


def test_a_small_gzip_of_millions_of_entries_takes_little_memory():
    script = """if True:
        import gzip, pathlib
        from crawler.extract.sitemap import LimitExceeded, read_sitemap
        body = gzip.compress(b"<urlset>") + gzip.compress(b"<url/>" * 1_000_000, 1) * 10
        try:
            read_sitemap(body, "https://a.example/", 0)
        except LimitExceeded:
            print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    """
    if sys.platform != "linux":
        pytest.skip("reads the peak from /proc")
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 250_000
