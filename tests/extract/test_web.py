import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from w3lib.url import safe_url_string

from crawler.errors import LimitExceeded
from crawler.extract.limits import MAX_LINKS_PER_PAGE, MAX_NESTING, MAX_TEXT_CHARS
from crawler.extract.web import read_web_page
from crawler.text import clean
from crawler.text.encoding import decode_html
from crawler.urls import normalize_url

SITE = "https://a.example"
BASE = f"{SITE}/d/page"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def pieces(*parts):
    return st.lists(st.sampled_from(parts) | st.characters(), max_size=12).map("".join)


def read(html, robots=None):
    return read_web_page(html.encode(), BASE, "text/html", robots)


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("x", f"{SITE}/d/x"),
        (" ../../x/./y\n\tz ", f"{SITE}/x/yz"),
        ("\\x\\y", f"{SITE}/x/y"),
        ("//B.Example", "https://b.example/"),
        ("HTTP://me:secret@bücher.example:80?q#f", "http://xn--bcher-kva.example/?q#f"),
        ("/é b?é=%7e", f"{SITE}/%C3%A9%20b?%C3%A9=%7e"),
        ("http://[2001:DB8::1]:8080", "http://[2001:db8::1]:8080/"),
        ("mailto:a@a.example", None),
        ("java\nscript:go()", None),
        ("file:///notes.txt", None),
        ("http://", None),
        ("http://a.example:99999", None),
        ("http://[broken", None),
    ],
)
def test_normalize_url(href, expected):
    assert normalize_url(href, BASE) == expected


@seeded
@given(pieces("http://", "//", "..", "%2e", "%41", "[::1]", "xn--", *"/\\?#@:%.;[]|^' aé\ud800"))
def test_a_normal_url_stays_as_it_is(href):
    url = normalize_url(href, BASE)
    assert url is None or url == normalize_url(url) == safe_url_string(url)


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("é€".encode("utf-16"), "text/html; charset=koi8-r"),
        ("<meta charset=koi8-r>é€".encode("iso-8859-15"), 'text/html; charset="ISO-8859-15"'),
        ("<meta charset=iso-8859-15>é€".encode("iso-8859-15"), "text/html; charset=nonsense"),
        ("<meta charset=utf-16>é€".encode(), None),
        ("é€".encode(), "text/html; charset=hex"),
        ("é€".encode("cp1252"), None),
    ],
)
def test_decode_html(body, content_type):
    assert decode_html(body, content_type).endswith("é€")


def test_links():
    page = read(
        """<meta http-equiv=Refresh content="0; URL='r'"><link rel=next href=n>
        <link rel=stylesheet href=s.css><a href="a?x=1&amp;y=2&copy=3#one">a</a><base href=/b/>
        <a href="a?x=1&y=2&copy=3#two">a</a><area href=m><iframe src=i></iframe><img src=p.png>
        <a href=mailto:x>x</a><a name=x></a><script>"<a href=no>"</script></html><a href=late>"""
    )
    assert page.links == [f"{SITE}/b/{x}" for x in ("r", "n", "a?x=1&y=2&copy=3", "m", "i", "late")]


def test_a_query_is_in_the_encoding_of_its_page():
    body = '<meta charset=shift_jis><a href="/日?q=日">'.encode("shift_jis")
    assert read_web_page(body, BASE, None, None).links == [f"{SITE}/%E6%97%A5?q=%93%FA"]


@pytest.mark.parametrize(
    ("meta", "header", "nofollow"),
    [
        ("name=ROBOTS content='noindex,NoFollow'", None, True),
        ("name=awesome-crawler content=none", None, True),
        ("name=otherbot content=nofollow", None, False),
        ("name=robots content='max-image-preview: none'", None, False),
        ("", "noindex, nofollow", True),
        ("", "otherbot: noindex, nofollow", False),
        ("", "otherbot: noindex\nAwesome-Crawler: none", True),
        ("", "unavailable_after: 25 Jun 2030 15:00:00 PST, nofollow", True),
    ],
)
def test_nofollow(meta, header, nofollow):
    assert read(f"<meta {meta}>", header).nofollow is nofollow


def test_title_and_text():
    page = read(
        "<title> A\x1b &amp; B</title><style>p{}</style><svg><title>icon</title></svg>"
        "<ul><li>one<li>t<b>w</b>o</ul><script>x()</script><!-- no -->three"
    )
    assert (page.title, page.text) == ("A & B", "one two three")


def test_the_digest_covers_text_past_the_cut():
    one, two = (read("x" * MAX_TEXT_CHARS + end) for end in "12")
    assert one.text == two.text == "x" * MAX_TEXT_CHARS
    assert one.text_digest != two.text_digest


def test_an_empty_body_is_an_empty_page():
    page = read("")
    assert (page.title, page.text, page.links) == (None, "", [])


@pytest.mark.parametrize(
    "start",
    ["<div>" * (MAX_NESTING - 10), "<wbr>" * 5000, "<p>x" * 5000, "\0", "é" * 100_000],
    ids=["deep", "void", "unclosed", "nul", "long"],
)
def test_nothing_is_lost_within_the_limits(start):
    assert read(f"{start}<a href=/end>").links == [f"{SITE}/end"]


@pytest.mark.parametrize(
    ("tag", "count"), [("<div>", MAX_NESTING), ("<a href=x></a>", MAX_LINKS_PER_PAGE + 1)]
)
def test_limits(tag, count):
    with pytest.raises(LimitExceeded):
        read(tag * count)


@seeded
@given(
    pieces("<a href=", "<title>", "</title>", "<svg>", "</html>", "<!--", "&#xd800;", "&#27;", ">")
)
def test_any_page_gives_clean_strings(html):
    page = read_web_page(html.encode(errors="surrogatepass"), BASE, None, None)
    assert page.text == clean(page.text)
    assert all(link == normalize_url(link) for link in page.links)
