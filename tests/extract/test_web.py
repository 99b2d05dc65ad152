from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from w3lib.url import safe_url_string

from crawler.errors import LimitExceeded
from crawler.extract.limits import MAX_LINKS_PER_PAGE, MAX_NESTING, MAX_TEXT_CHARS
from crawler.extract.web import read_web_page
from crawler.text import clean
from crawler.text.bodies import decode_html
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
        ("Le café coûte deux euros, désolé€".encode("cp1252"), None),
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


def test_the_text_is_whole_and_the_main_text_comes_first():
    long = "word " * MAX_TEXT_CHARS
    page = read(f"<nav>Menu</nav><main><aside>Aside</aside>{long}Nagle</main><p>Footer")
    assert page.text == f"{long}Nagle Aside Menu Footer"


@pytest.mark.parametrize(
    "layout",
    [
        "<script nonce={0}>n={0}</script><p>{0}</p><main><p>{1}<input value={0}></main>",
        "<main>{1}<span hidden>{0}</span><i style='display: none'>{0}</i>",
        "<header>{0}</header><p>{1}</p><aside>{0}</aside><footer>{0}</footer>",
        "<div class=has-sidebar><div id=sidebar>{0}</div>{1}</div><p class=siteFooter>{0}",
        "<main><section id=cookie-objects><h2>Cookie objects</h2>{1}</section>"
        "<p>Other words, and a good many more of them than the section has.</p><nav>{0}</nav>",
    ],
)
def test_only_the_main_text_alters_the_main_digest(layout):
    first, reframed, edited = (
        read(layout.format(frame, f"Steep the tea for {minutes} minutes.")).main_digest
        for frame, minutes in (("a", 3), ("b", 3), ("a", 4))
    )
    assert first == reframed != edited


@pytest.mark.parametrize(
    ("html", "is_shell"),
    [
        ("<div id=app></div><script src=a.js></script>", True),
        (
            "<body><noscript><p>Use JS</noscript><div id=x>Loading…</div><script></script>",
            True,
        ),
        ("<nav><a href=/>Home</a></nav><div id=root><p>Wait</div><script></script>", True),
        ("<div id=app></div><script type=application/ld+json>{}</script>", False),
        ("<main><h1>Contact</h1><p>Write to us.</main><script src=stats.js></script>", False),
        (f"<p>{'Words. ' * 60}<div id=app></div><script src=a.js></script>", False),
    ],
)
def test_a_shell_has_nothing_to_show_without_its_scripts(html, is_shell):
    assert read(html).is_shell is is_shell


def test_only_a_hash_route_keeps_its_fragment():
    page = read("<a href=#/a></a><a href='/app#!/b'></a><a href=#top></a><a href='x#y#/z'></a>")
    assert page.links == [BASE, f"{SITE}/app", f"{SITE}/d/x"]
    assert page.hash_routes == [f"{BASE}#/a", f"{SITE}/app#!/b"]


def test_noindex_and_canonical():
    page = read("<meta name=robots content=noindex><link rel=Canonical href='../a#b'>")
    assert (page.noindex, page.nofollow, page.canonical) == (True, False, f"{SITE}/a")
    assert read("", "none").noindex
    assert (read("", "otherbot: noindex").noindex, read("").canonical) == (False, None)


@seeded
@given(st.lists(st.sampled_from(["http://", "https:", "..", *"/\\?:. \taé"])).map("".join))
def test_a_remembered_link_is_resolved_as_any_other(href):
    html = f'<a href="{escape(href)}">'
    for base in (f"{SITE}/d/one?q=/", f"{SITE}/d/two", "http://b.example/d/"):
        expected = normalize_url(href, base)
        assert read_web_page(html.encode(), base, None, None).links == [expected] * bool(expected)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "这是一个没有声明编码的中文网页，我们希望它的内容能够被正确地读取。"),
        ("cp1251", "Эта страница не называет свою кодировку, но браузер её прочитает."),
    ],
)
def test_a_page_that_names_no_encoding(encoding, text):
    assert read_web_page(f"<p>{text}".encode(encoding), BASE, "text/html", None).text == text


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
    ("tag", "count"), [("<div>", MAX_NESTING + 1), ("<a href=x></a>", MAX_LINKS_PER_PAGE + 1)]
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
