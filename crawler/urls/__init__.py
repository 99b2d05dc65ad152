"""Resolve a link as a browser would."""

import re
from urllib.parse import quote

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
        if _NEEDS_NO_ESCAPES.fullmatch(url := parsed.href):
            return url
        if parsed.protocol not in ("http:", "https:"):
            return None
        if "@" in parsed.href:
            parsed.username = parsed.password = ""
        # Scrapy does this to every request, and a URL must be the same before and after.
        return safe_url_string(parsed.href)
    except ValueError:
        return None


def encode_query(href: str, encoding: str) -> str:
    """Browsers send a path in UTF-8, but a query in the encoding of the page."""
    if href.isascii() or encoding.startswith("utf"):
        return href

    def escape(match: re.Match[str]) -> str:
        return quote(match[0], encoding=encoding, errors="xmlcharrefreplace")

    path, mark, query = href.partition("?")
    return path + mark + _NON_ASCII.sub(escape, query)
