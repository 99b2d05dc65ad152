"""Recognise and read sitemaps: XML, an index, text, RSS or Atom, each of which may be gzip."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from lxml import etree

from crawler.errors import BrokenBody, LimitExceeded, UnreadablePage
from crawler.extract.limits import MAX_LINKS_PER_PAGE, MAX_NESTING
from crawler.text import clean
from crawler.text.bodies import decode_html, inflate, is_gzip
from crawler.urls import normalize_url

# Sitemaps made by templates often leave "&" unescaped, and libxml2 would drop what follows it.
_BARE_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:]]>|\Z)|&(?!#?\w+;)", re.S)
_LISTED_URL = re.compile(r"(?:^|(?<=\r))[^\S\r\n]*(https?://[^\r\n]*)", re.I | re.M)
_ROOTS = ("urlset", "sitemapindex", "rss", "RDF", "feed")
_ENTRIES = ("url", "sitemap", "item", "entry")
# Not RSS's pubDate, which stays as it is when a page is edited.
_DATES = ("lastmod", "updated", "modified")
_PIECE_CHARS = 1 << 16
# An entry with its images and translations has a dozen or so.
_MAX_ELEMENTS = 20 * MAX_LINKS_PER_PAGE

_HEAD_BYTES = 4096
_SITEMAP = re.compile(
    r"(?:\s|<\?[^>]*>|<!--(?:(?!-->).)*-->|<!DOCTYPE[^>]*>)*"
    r"<(?:\w+:)?(?:urlset|sitemapindex|rss|RDF|feed)[\s>/]"
    r"|\s*https?://\S+[ \t]*(?:[\r\n]|\Z)",
    re.S,
)


class SitemapEntry(NamedTuple):
    """A page or, in an index, another sitemap. `lastmod` is as the sitemap spells it."""

    url: str
    lastmod: str | None
    is_sitemap: bool


def read_sitemap(body: bytes, url: str, max_size: int) -> list[SitemapEntry]:
    """Return a sitemap's http(s) entries, each once. A `max_size` of 0 is no limit."""
    text = decode_html(_inflated(body, max_size), None, url)
    entries: dict[str, SitemapEntry] = {}
    found = _xml_entries(text) if re.match(r"\s*<", text) else _text_entries(text)
    for count, entry in enumerate(found, 1):
        if count > MAX_LINKS_PER_PAGE:
            raise LimitExceeded(f"more than {MAX_LINKS_PER_PAGE:,} links")
        if entry.url and (location := normalize_url(entry.url, url)):
            entries.setdefault(location, entry._replace(url=location))
    return list(entries.values())


def _inflated(body: bytes, max_size: int) -> bytes:
    try:
        return inflate(body, max_size)[0] if is_gzip(body) else body
    except BrokenBody as error:
        raise UnreadablePage(f"a damaged gzip file: {error}") from None


def _text_entries(text: str) -> Iterator[SitemapEntry]:
    if not _LISTED_URL.search(text):
        raise UnreadablePage("not a sitemap: neither XML nor a list of URLs")
    return (SitemapEntry(line[1], None, is_sitemap=False) for line in _LISTED_URL.finditer(text))


def _xml_entries(text: str) -> Iterator[SitemapEntry]:
    """Yield the entries, dropping each element once it is read, so that no tree grows."""
    names: list[str] = []
    location = lastmod = ""
    count = 0
    for event, element in _events(text):
        if event == "start":
            names.append(element.tag.rpartition("}")[2])
            count += 1
            if names[0] not in _ROOTS:
                break
            if count > _MAX_ELEMENTS:
                raise LimitExceeded(f"more than {_MAX_ELEMENTS:,} elements")
            if len(names) > MAX_NESTING:
                raise LimitExceeded(f"elements are nested more than {MAX_NESTING:,} deep")
            continue
        name = names.pop()
        if not names:
            return
        if names[-1] in _ENTRIES:
            location = location or _location(name, element)
            if name in _DATES:
                lastmod = lastmod or clean(element.text or "")
        elif name in _ENTRIES and names[-1] in (*_ROOTS, "channel"):
            yield SitemapEntry(location, lastmod or None, names[0] == "sitemapindex")
            location = lastmod = ""
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]
    if not names or names[0] not in _ROOTS:
        raise UnreadablePage("not a sitemap: it has no <urlset>, <sitemapindex>, <rss> or <feed>")


def _location(name: str, element: etree._Element) -> str:
    if name == "link" and element.get("href"):
        # In a <urlset>, such a link is to a translation.
        is_atom = "atom" in element.tag.lower() or element.tag == "link"
        is_page = is_atom and element.get("rel", "alternate") == "alternate"
        return element.get("href", "") if is_page else ""
    # A child is an entity that was not expanded, so the text is only part of the URL.
    return (element.text or "").strip() if name in ("loc", "link") and not len(element) else ""


def _events(text: str) -> Iterator[tuple[str, Any]]:
    parser = etree.XMLPullParser(
        ("start", "end"),
        encoding="utf-8",
        recover=True,
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
    )
    for piece in _pieces(text):
        parser.feed(piece.encode(errors="replace"))
        yield from parser.read_events()


def _pieces(text: str) -> Iterator[str]:
    # Plug-ins often print a blank line before the XML declaration, which XML forbids.
    start = text.index("<")
    bare = (match.start() for match in _BARE_AMPERSAND.finditer(text) if match[0] == "&")
    for count, end in enumerate(chain(bare, [len(text)])):
        if count > _MAX_ELEMENTS:
            raise LimitExceeded(f"more than {_MAX_ELEMENTS:,} stray ampersands")
        yield from (
            text[at : min(at + _PIECE_CHARS, end)] for at in range(start, end, _PIECE_CHARS)
        )
        yield "&amp;" if end < len(text) else ""
        start = end + 1


def looks_like_markup(body: bytes) -> bool:
    return _head(body).lstrip().startswith("<")


def looks_like_sitemap(body: bytes) -> bool:
    """Tell by its first bytes whether a body is in a form that `read_sitemap` takes."""
    return bool(_SITEMAP.match(_head(body)))


def peek(body: bytes) -> bytes:
    """Return the first bytes, inflated once if they are gzip."""
    with suppress(zlib.error):
        if is_gzip(body):
            return zlib.decompressobj(wbits=31).decompress(body, _HEAD_BYTES)
    return body[:_HEAD_BYTES]


def _head(body: bytes) -> str:
    # A .gz file may be compressed once more for the transfer.
    return decode_html(peek(peek(body)), None)
