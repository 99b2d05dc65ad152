"""Bytes become text as they do in a browser."""

from w3lib.encoding import html_to_unicode


def decode_html(body: bytes, content_type: str | None, url: str | None = None) -> str:
    """`url` helps where a page names no encoding, since its country's is the likeliest."""
    return html_to_unicode(content_type, body, url=url)[1]
