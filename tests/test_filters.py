import pkgutil
from datetime import date

import pytest

from crawler import filters
from crawler.errors import BadUsage
from crawler.filters import FilterChain, drop_fragment, skip_assets

SITE = "https://a.example"
ID = "0123456789abcdef" * 2
YEAR = date.today().year
DEFAULTS = FilterChain([pkgutil.resolve_name(path) for path in filters.DEFAULT_FILTERS])
PAGES = f"""
    / /bootcamp /feedback /?p=1 /?p=2&ref=main /2019/05/ /2011/11/11/ /?m=201905 /page/250/
    /node.js /projects/vue.js /library/json.html /docs/feed-formats /docs/rss/ /tag/feed/
    /feed/the-birds/ /wp-admin-tips/ /?share=recipes /docs/embed/ /wiki/File:Cake.jpg /a/a/b
    /serde/1.0/serde/de/serde/ /?tag=a&tag=b /calendar/?month={YEAR}-05 /events/2015/05/our-talk/
    /archive?year=2009 /calendar/?id=1234 /2015/05/ /products/2999/12
    /story?sid=12 /?sid=20190512123456789 /talks?session=keynote /?session_id=morning_workshop_2024
    /?s=internationalization2 /a;b=1 /?a=1;b=2 /wiki/(S)/x /?inside=0123456789abcdef0123
"""
REJECTED = {
    "skip_assets": "/a.JPG /a.css?ver=2 /a.tar.gz /js/x.js /x.min.js /paper.pdf",
    "skip_feeds": "/feed /a/feed/ /feed/atom/ /rss /atom.xml /a.rss /?feed=rss2",
    "skip_wordpress": "/wp-admin /b/wp-json/wp/v2 /wp-login.php?x /xmlrpc.php /a/?replytocom=1 "
    "/a/?share=facebook /2019/05/a/trackback/",
    "skip_repeating_paths": "/a/a/a /x/a/b/a/b/a/b/y /a/1/a/2/a/3/a " + "/1" * 21,
    "skip_runaway_queries": "/?a=1&a=2&a=3&a=4 /?a=1&a=1&a=1 /?next=%25252F /?q=" + "x" * 1000,
    "skip_calendars": f"/calendar/?month={YEAR + 2}-01 /events/{YEAR - 2}-12/ /?year={YEAR + 5} "
    f"/?view=calendar&date={YEAR - 3}0101",
}


@pytest.mark.parametrize("path", PAGES.split())
def test_pages_pass_untouched(path):
    assert DEFAULTS.apply(SITE + path) == (SITE + path, None, None, None)


@pytest.mark.parametrize("name", REJECTED)
def test_what_each_filter_rejects(name):
    paths = REJECTED[name].split()
    verdicts = {path: DEFAULTS.apply(SITE + path).rejected_by for path in paths}
    assert verdicts == dict.fromkeys(paths, name)


@pytest.mark.parametrize(
    ("function", "path", "expected"),
    [
        (filters.drop_fragment, "/a?b#c", "/a?b"),
        (filters.drop_tracking, "/a?utm_source=x&FBCLID=1", "/a"),
        (filters.drop_tracking, "/a?q=a+b%2F&gclid=1&flag#c", "/a?q=a+b%2F&flag#c"),
        (filters.drop_session_ids, "/a?PHPSESSID=7&q=a+b", "/a?q=a+b"),
        (filters.drop_session_ids, f"/a.php?t=5&sid={ID}#p", "/a.php?t=5#p"),
        (filters.drop_session_ids, f"/a.php?s={ID}&t=5", "/a.php?t=5"),
        (filters.drop_session_ids, "/a?CFID=12&CFTOKEN=34", "/a"),
        (filters.drop_session_ids, "/?sessionId=0b1e7a52-9f1c-4c0e-8d5b-1c2a3e4f5a6b", "/"),
        (filters.drop_session_ids, "/a;jsessionid=1A.node2?b=1", "/a?b=1"),
        (filters.drop_session_ids, "/a;JSESSIONID=1A/b;v=2", "/a/b;v=2"),
        (filters.drop_session_ids, f"/?PHPSESSID={ID};topic=1;sid={ID}", "/?topic=1"),
        (filters.drop_session_ids, "/app/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "/app/a.aspx"),
        (filters.strip_query, "/a?b=1", "/a"),
        (filters.strip_trailing_slash, "/a/?b=/", "/a?b=/"),
        (filters.strip_trailing_slash, "/", "/"),
    ],
)
def test_rewrites(function, path, expected):
    assert function(SITE + path) == SITE + expected


def test_skip_archives():
    paths = ["/tag/soup/", "/author/cook/page/2/", "/?tag=soup", "/tagine/", "/2019/05/", "/tags/"]
    assert [path for path in paths if filters.skip_archives(SITE + path)] == paths[:3]


URL = "https://a.example/a"


def test_the_chain_stops_at_the_first_rejection():
    seen = []
    chain = FilterChain([drop_fragment, skip_assets, seen.append])
    assert chain.apply(f"{URL}.png#x") == (
        f"{URL}.png",
        "drop_fragment",
        "skip_assets",
        "a .png file",
    )
    assert chain.apply(f"{URL}#x") == (URL, "drop_fragment", None, None)
    assert seen == [URL]


def test_patterns_see_the_filtered_url_and_exclude_wins():
    chain = FilterChain([drop_fragment], include=["/a$", "/ab"], exclude=["b$"])
    verdicts = [chain.apply(URL + end).rejected_by for end in ("#b", "b", "c")]
    assert verdicts == [None, "exclude", "include"]


def test_a_bad_pattern_is_bad_usage():
    with pytest.raises(BadUsage, match=r"exclude pattern '\('"):
        FilterChain([], exclude=["("])


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda url: 1 / 0, "raised ZeroDivisionError: division by zero"),
        (lambda url: False, "returned False"),
        (lambda url: "too long", "returned 'too long'"),
    ],
)
def test_a_broken_filter_rejects_that_url(function, reason):
    filtered = FilterChain([function]).apply(URL)
    assert filtered.rejected_by == "<lambda>"
    assert filtered.reason.startswith(reason)
