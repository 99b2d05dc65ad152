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


def _head(body: bytes) -> str:
    # A .gz file may be compressed once more for the transfer.
    for _ in range(2):
        if is_gzip(body):
            with suppress(zlib.error):
                body = zlib.decompressobj(wbits=31).decompress(body, _HEAD_BYTES)
    return decode_html(body[:_HEAD_BYTES], None, "")
