import gzip
import hashlib

import pytest

from crawler.catalog.results import Kind, Note, Outlink
from crawler.parsing.parse import ParseInput, read
from crawler.storage.outcomes import Outcome

URL = "http://blog.example/a"
HTML = b'<title>Soup</title><p>Leeks <a href="b">and potatoes</a>'


def parse(body, kind=Kind.PAGE, url=URL, **options):
    return read(ParseInput(kind, url, 1, "2026-01-01T00:00:00Z", body, **options), keep_raw=True)


def test_a_page_gives_its_record_its_links_and_its_raw_form():
    result = parse(HTML)
    record = result.content.record
    assert (record["title"], record["html_sha256"]) == ("Soup", hashlib.sha256(HTML).hexdigest())
    assert result.content.outlinks == [Outlink("http://blog.example/b")]
    assert gzip.decompress(result.gzipped) == HTML


def test_a_stored_page_is_inflated_unless_it_is_cut():
    assert parse(gzip.compress(HTML), gzipped=True).content.record["title"] == "Soup"
    cut = parse(gzip.compress(HTML)[:-9], gzipped=True)
    assert (cut.outcome, cut.may_pass) == (Outcome.FAILED, True)


def test_the_links_of_a_nofollow_page_are_refused():
    (link,) = parse(HTML, headers={"x-robots-tag": "nofollow"}).content.outlinks
    assert link.refusal == "linked only from nofollow pages"


def test_an_empty_shell_is_noted_and_loses_its_validators():
    shell = b'<div id="root"></div><script src="/app.js"></script>'
    content = parse(shell, headers={"etag": "1", "link": "x"}).content
    assert (content.note, content.headers) == (Note.EMPTY_SHELL, {"link": "x"})


def test_a_sitemap_gives_links_and_no_raw_page():
    entry = f"<url><loc>{URL}</loc><lastmod>2026-01-01</lastmod></url>"
    result = parse(f"<urlset>{entry}</urlset>".encode(), Kind.SITEMAP)
    assert result.content.outlinks == [Outlink(URL, lastmod="2026-01-01")]
    assert result.content.html_sha256 is None and not result.gzipped


def test_a_page_that_is_no_repositorys_has_no_record_but_is_kept():
    result = parse(b"<html><p>Hello</p></html>", Kind.REPO, "https://github.com/bo/jar")
    assert result.outcome != Outcome.OK and result.content.record is None
    assert result.content.html_sha256 and result.gzipped


@pytest.mark.parametrize(
    ("base", "hosts"),
    [("https://github.com", set()), ("http://git.example:81", {"git.example:81"})],
)
def test_a_pages_url_says_where_github_is(base, hosts):
    source = ParseInput(Kind.REPO, f"{base}/bo/jar", 0, "", b"")
    assert (source.github_url, source.hosts) == (base, hosts)
