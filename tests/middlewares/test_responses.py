import gzip

import pytest
from scrapy import Request
from scrapy.http import Headers

from crawler.engine.failures import Changed, Gone, Skipped, TemporaryFailure
from crawler.errors import BrokenBody, LimitExceeded
from crawler.middlewares.compression import CompressionMiddleware
from crawler.middlewares.cookies import CookieHeaderMiddleware, FirstCookieMiddleware
from crawler.middlewares.credentials import CredentialsMiddleware
from crawler.middlewares.status import (
    SITEMAP_FLAG,
    StatusMiddleware,
    content_type,
    is_redirect,
)
from tests.components import SITE, Bench

HTML = b"<p>" + b" ".join(b"%d" % (n * n) for n in range(9000))
SITEMAP = b"<urlset>" + b"<url><loc>http://blog.example/</loc></url>" * 100 + b"</urlset>"


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def through(bench, middleware, response):
    return bench.build(middleware).process_response(response.request, response)


@pytest.mark.parametrize("label", ["gzip", "x-gzip", "br", "utf-8", None])
def test_a_gzipped_page_has_its_html_as_body_whatever_its_label(bench, label):
    as_sent = gzip.compress(HTML)
    response = bench.response(bench.lease("/"), as_sent, content_encoding=label)
    page = through(bench, CompressionMiddleware, response)
    assert (page.body, page.gzipped_body) == (HTML, as_sent)
    assert "Content-Encoding" not in page.headers
    assert page.replace(body=b"changed by a middleware").gzipped_body is None


def test_gzip_with_junk_at_its_end_is_read_but_not_kept(bench):
    response = bench.response(bench.lease("/"), gzip.compress(HTML) + b"junk")
    page = through(bench, CompressionMiddleware, response)
    assert (page.body, page.gzipped_body) == (HTML, None)


def test_a_plain_page_that_is_labelled_gzip_is_read(bench):
    response = bench.response(bench.lease("/"), HTML, content_encoding="gzip")
    assert through(bench, CompressionMiddleware, response).body == HTML


def test_broken_gzip_fails_a_page_but_not_an_error(bench):
    cut = gzip.compress(HTML)[:-50]
    with pytest.raises(BrokenBody):
        through(bench, CompressionMiddleware, bench.response(bench.lease("/"), cut))
    error = bench.response(bench.lease("/"), cut, status=404)
    assert through(bench, CompressionMiddleware, error) is error


def test_only_a_seed_that_is_a_sitemap_may_inflate_past_the_limit(tmp_path):
    bench = Bench(tmp_path, DOWNLOAD_MAXSIZE=1000)
    seed = bench.response(bench.lease("/all", depth=0), gzip.compress(SITEMAP))
    assert through(bench, CompressionMiddleware, seed).body == SITEMAP
    for depth, body in ((0, HTML), (1, SITEMAP)):
        response = bench.response(bench.lease("/all", depth), gzip.compress(body))
        with pytest.raises(LimitExceeded):
            through(bench, CompressionMiddleware, response)


@pytest.mark.parametrize(
    ("status", "media_type", "failure"),
    [(410, "text/html", Gone), (503, "text/html", TemporaryFailure), (200, "image/png", Skipped)],
)
def test_what_is_no_page_is_raised(bench, status, media_type, failure):
    response = bench.response(bench.lease("/"), status=status, content_type=media_type)
    with pytest.raises(failure):
        through(bench, StatusMiddleware, response)


def test_a_seed_is_known_for_a_sitemap_by_its_body(bench):
    seed = bench.response(bench.lease("/all", depth=0), SITEMAP, content_type="text/plain")
    assert SITEMAP_FLAG in through(bench, StatusMiddleware, seed).flags


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (['TEXT/HTML; Charset="koi8-r"'], ("text/html", "koi8-r")),
        (["text/html; charset=gbk", "text/html"], ("text/html", "gbk")),
        (["text/plain; charset=gbk, text/html"], ("text/html", "")),
        (["unknown/unknown"], ("", "")),
        ([], ("", "")),
    ],
)
def test_content_type_is_read_as_a_browser_does(values, expected):
    assert content_type(Headers({"Content-Type": values})) == expected


@pytest.mark.parametrize(
    ("refresh", "expected"), [("0; url=/b", True), ("30; url=/b", False), ("0; url=/a", False)]
)
def test_a_prompt_refresh_to_another_url_is_a_redirect(bench, refresh, expected):
    assert is_redirect(bench.response(bench.lease("/a"), refresh=refresh)) == expected


def test_a_page_with_its_new_cookie_in_links_is_asked_for_once_more(bench):
    body = b'<a href="/?visitor=abcdefgh">'
    lease = bench.lease("/")
    with pytest.raises(Changed) as again:
        through(bench, FirstCookieMiddleware, bench.response(lease, body, set_cookie="v=abcdefgh"))
    other = bench.response(lease, body, set_cookie="theme=dark")
    assert through(bench, FirstCookieMiddleware, other) is other
    lease.row = again.value.row
    second = bench.response(lease, body, set_cookie="v=abcdefgh")
    assert through(bench, FirstCookieMiddleware, second) is second


@pytest.mark.parametrize(("meta", "is_kept"), [({}, True), ({"retry_times": 1}, False)])
def test_a_cookie_header_is_kept_unless_it_is_a_copys(bench, meta, is_kept):
    request = Request(SITE, headers={"Cookie": "a=1"}, meta=meta)
    bench.build(CookieHeaderMiddleware).process_request(request)
    assert request.meta.get("dont_merge_cookies", False) == is_kept


def test_a_login_is_on_a_request_only_while_it_is_sent(tmp_path):
    credentials = Bench(tmp_path, seeds="http://a:b@blog.example").build(CredentialsMiddleware)
    request = Request(SITE)
    credentials.process_request(request)
    assert request.headers["Authorization"] == b"Basic YTpi"
    credentials.process_exception(request, OSError())
    assert "Authorization" not in request.headers
