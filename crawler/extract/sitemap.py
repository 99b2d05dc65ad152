"""Sitemaps: URL sets, indexes and plain text, gzipped or not."""

import re
from collections.abc import Iterator

from lxml import etree

from crawler.errors import BrokenBody, LimitExceeded, UnreadablePage
from crawler.extract.limits import MAX_LINKS_PER_PAGE
from crawler.extract.model import SitemapEntry
from crawler.text import clean
from crawler.text.encoding import decode_html
from crawler.text.inflate import inflate, is_gzip
from crawler.urls import normalize_url

# Sitemaps made by templates often leave "&" unescaped, and libxml2 would drop what follows it.
_BARE_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:]]>|\Z)|&(?!#?\w+;)", re.S)


def read_sitemap(body: bytes, url: str, max_size: int) -> list[SitemapEntry]:
    """Return a sitemap's http(s) entries, each once. A `max_size` of 0 is no limit."""
    if is_gzip(body):
        try:
            body, _ = inflate(body, max_size)
        except BrokenBody as error:
            raise UnreadablePage(f"a damaged gzip file: {error}") from None
    # Plug-ins often print a blank line before the XML declaration, which XML forbids.
    text = decode_html(body, None).strip()
    entries: dict[str, SitemapEntry] = {}
    found = _xml_entries(text) if text.startswith("<") else _text_entries(text)
    for count, entry in enumerate(found, 1):
        if count > MAX_LINKS_PER_PAGE:
            raise LimitExceeded(f"more than {MAX_LINKS_PER_PAGE:,} links")
        if entry.url and (location := normalize_url(entry.url, url)):
            entries.setdefault(location, entry._replace(url=location))
    return list(entries.values())


def _text_entries(text: str) -> Iterator[SitemapEntry]:
    lines = (line.strip() for line in text.splitlines())
    urls = [line for line in lines if line.lower().startswith(("http://", "https://"))]
    if not urls:
        raise UnreadablePage("not a sitemap: neither XML nor a list of URLs")
    return (SitemapEntry(url, None, is_sitemap=False) for url in urls)


def _xml_entries(text: str) -> Iterator[SitemapEntry]:
    parser = etree.XMLParser(
        encoding="utf-8", recover=True, resolve_entities=False, remove_comments=True
    )
    try:
        root = etree.fromstring(_BARE_AMPERSAND.sub(_escape, text).encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        root = None
    kind = None if root is None else root.tag.rpartition("}")[2]
    if root is None or kind not in ("urlset", "sitemapindex"):
        raise UnreadablePage("not a sitemap: it has no <urlset> or <sitemapindex>")
    for element in root.iterchildren("{*}url", "{*}sitemap"):
        location = element.find("{*}loc")
        # A child is an entity that was not expanded, so the text is only part of the URL.
        if location is not None and len(location) == 0:
            lastmod = clean(element.findtext("{*}lastmod") or "") or None
            yield SitemapEntry((location.text or "").strip(), lastmod, kind == "sitemapindex")


def _escape(match: re.Match[str]) -> str:
    return "&amp;" if match[0] == "&" else match[0]
