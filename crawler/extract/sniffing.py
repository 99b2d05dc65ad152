"""What a body is, by its first bytes, where its server's word is missing or can't be trusted."""

import re
import zlib
from contextlib import suppress

from crawler.text.encoding import decode_html
from crawler.text.inflate import is_gzip

_HEAD_BYTES = 4096
_SITEMAP = re.compile(
    r"(?:\s|<\?[^>]*>|<!--(?:(?!-->).)*-->|<!DOCTYPE[^>]*>)*"
    r"<(?:\w+:)?(?:urlset|sitemapindex|rss|RDF|feed)[\s>/]"
    r"|\s*https?://\S+[ \t]*(?:[\r\n]|\Z)",
    re.S,
)


def looks_like_markup(body: bytes) -> bool:
    return _head(body).lstrip().startswith("<")


def looks_like_sitemap(body: bytes) -> bool:
    """In any of the forms that `read_sitemap` takes."""
    return bool(_SITEMAP.match(_head(body)))


def peek(body: bytes) -> bytes:
    """The first bytes, inflated once if they are gzip."""
    with suppress(zlib.error):
        if is_gzip(body):
            return zlib.decompressobj(wbits=31).decompress(body, _HEAD_BYTES)
    return body[:_HEAD_BYTES]


def _head(body: bytes) -> str:
    # A .gz file may be compressed once more for the transfer.
    return decode_html(peek(peek(body)), None)
