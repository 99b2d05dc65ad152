"""Resolve a link as a browser would, take a URL apart, and give it one spelling."""

import re
from collections.abc import Callable, Collection
from functools import lru_cache
from urllib.parse import quote, urlsplit

import ada_url
from w3lib.url import safe_url_string

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_NEEDS_NO_ESCAPES = re.compile(
    r"https?://[a-z0-9.-]+(:[1-9]\d*)?/[\w/.~-]*(\?[\w/.~=&-]+)?(#[\w/.~-]+)?", re.ASCII
)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")


def normalize_url(href: str, base: str | None = None) -> str | None:
    """Return the http(s) URL that a browser would open, or None if there is none."""
    try:
        parsed = ada_url.URL(_SURROGATE.sub("\ufffd", href), base)
        url = parsed.href
        if _NEEDS_NO_ESCAPES.fullmatch(url):
            return url
        if parsed.protocol not in ("http:", "https:"):
            return None
        if "@" in url:
            parsed.username = ""
            parsed.password = ""
        # Scrapy does this to every request, and a URL must be the same before and after.
        return safe_url_string(parsed.href)
    except ValueError:
        return None


def encode_query(href: str, encoding: str) -> str:
    """Escape a link's query in the page's encoding, as browsers do. Its path stays UTF-8."""
    if href.isascii() or encoding.startswith("utf"):
        return href

    def escape(match: re.Match[str]) -> str:
        return quote(match[0], encoding=encoding, errors="xmlcharrefreplace")

    path, mark, query = href.partition("?")
    return path + mark + _NON_ASCII.sub(escape, query)


# The parts that name a server

_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*://)(?:[^/?#]*@)?([^/?#]*)", re.I)


@lru_cache(maxsize=256)
def origin_of(url: str) -> str:
    """Return the scheme, host and port, which are what one robots.txt governs."""
    match = _ORIGIN.match(url)
    return (match[1] + match[2]).lower() if match else ""


def host_of(url: str) -> str:
    """Return the host and any port, which keep one pace by http and https alike."""
    return origin_of(url).partition("://")[2]


@lru_cache(maxsize=256)
def hostname_of(url: str) -> str:
    return re.sub(r":\d*$", "", host_of(url)).strip("[]").rstrip(".")


def within(hostname: str, domains: Collection[str]) -> bool:
    """Say whether a host is one of `domains` or below one."""
    while hostname and hostname not in domains:
        hostname = hostname.partition(".")[2]
    return bool(hostname)


# The key of a link that names no repository

# A key starts as a URL with no scheme does, and so as no repository's or page's key does.
LINK_PREFIX = "//"
# PostgreSQL can't index a much longer value.
LONGEST_KEY = 2000


def link_key(url: str) -> str | None:
    """Return `//host/path?query#fragment`, or None for what is not an http(s) URL.

    The scheme, `www.`, the host's case, a trailing slash and `utm_` parameters make no other key.
    """
    normal = normalize_url(url)
    if not normal:
        return None
    parts = urlsplit(normal)
    query = "&".join(each for each in parts.query.split("&") if not each.startswith("utm_"))
    key = LINK_PREFIX + parts.netloc.removeprefix("www.") + parts.path.rstrip("/")
    if query:
        key += f"?{query}"
    if fragment := parts.fragment.rstrip("/"):
        key += f"#{fragment}"
    return key[:LONGEST_KEY]


# Applications that keep their routes in the fragment

# docsify has three names for a page, and `?id=` is a place in it.
_DOCSIFY_ALIAS = re.compile(r"((?<=/)README)?(\.md)?(\?id=[^&]*)?\Z")


def is_hash_route(url: str) -> bool:
    """Return whether the fragment names a page of an application, and not a place in a page."""
    return url.partition("#")[2].startswith(("/", "!/"))


def drop_anchor(url: str) -> str:
    """Drop a fragment that names a place in a page, and keep one that names a page."""
    address, _, fragment = url.partition("#")
    route = fragment.partition("#")[0]
    return f"{address}#{route}" if is_hash_route(url) and route not in ("/", "!/") else address


def distinct_routes(routes: list[str], html: bytes) -> list[str]:
    """Return the pages that the hash routes of this page lead to, each once."""
    if b"docsify" in html:
        routes = [_DOCSIFY_ALIAS.sub("", url, count=1) for url in routes]
    return [url for url in dict.fromkeys(map(drop_anchor, routes)) if "#" in url]


# Parameters and session ids

# Some names always mean a session. The others do where their value is a long random one.
_SURE_SESSION_NAMES = (
    r"phpsess(?:ion)?id|jsessionid|aspsessionid[a-z]*|asp\.net_sessionid|cfid|cftoken|oscsid|zenid"
    r"|xtcsid|modsid|force_sid|moodlesession|cakephp|ci_session|jservsessionid\w*|cgisessid"
)
SESSION_NAMES = rf"{_SURE_SESSION_NAMES}|_{{0,2}}(?:sid|sess(?:ion)?(?:[_-]?(?:id|key|token))?)"
# 16 characters or more, of letters and digits, and not words with a number after them.
_RANDOM = (
    r"(?=[\w%,.-]{16})(?=[^&;]*[a-z])(?=[^&;]*\d|[a-z]{22})"
    r"(?![a-z]+(?:[_-][a-z]+)*[_-]\d+(?:[&;]|$))"
)
_SESSION_PAIR = re.compile(
    rf"(?:(?:{_SURE_SESSION_NAMES})=|(?:{SESSION_NAMES})={_RANDOM}|s=(?=[\da-f]{{32}}(?:[&;]|$)))"
    r"[^&;]*",
    re.I,
)
# Some forums put ";" between parameters.
_SESSION_BY_SEMICOLON = re.compile(
    rf"(?<=\?){_SESSION_PAIR.pattern};|;{_SESSION_PAIR.pattern}", re.I
)
# Java's /a;jsessionid=ID, and ASP.NET's /(S(ID))/a.
_SESSION_IN_PATH = re.compile(
    rf";(?:{SESSION_NAMES})=[^/;]*|/\((?:[a-z]\([\w-]{{20,}}\))+\)(?=/)", re.I
)


def without_parameters(url: str, is_unwanted: Callable[[str], object]) -> str:
    """Remove the `name=value` pairs that are unwanted, and leave the rest as it was written."""
    if "?" not in url:
        return url
    address, mark, fragment = url.partition("#")
    page, _, query = address.partition("?")
    pairs = query.split("&")
    kept = [pair for pair in pairs if not is_unwanted(pair)]
    if kept == pairs:
        return url
    query = "&".join(filter(None, kept))
    return page + (f"?{query}" if query else "") + mark + fragment


def without_session_ids(url: str) -> str:
    if ";" in url or "/(" in url:
        path, mark, query = url.partition("?")
        url = _SESSION_IN_PATH.sub("", path) + _SESSION_BY_SEMICOLON.sub("", mark + query)
    return without_parameters(url, _SESSION_PAIR.fullmatch)


# Sitemaps

USUAL_SITEMAP_PATH = "/sitemap.xml"
_SITEMAP_NAME = re.compile(r"//[^/]*/[^?]*(sitemap[^?]*|\.xml(\.gz)?)(\?|$)", re.I)


def is_named_like_a_sitemap(url: str) -> bool:
    return bool(_SITEMAP_NAME.search(url))
