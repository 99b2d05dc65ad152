"""Turn a response's body into text: inflate it within a limit, and decode it as a browser does."""

from isal import isal_zlib
from w3lib.encoding import html_to_unicode

from crawler.errors import BrokenBody, LimitExceeded


def decode_html(body: bytes, content_type: str | None, url: str | None = None) -> str:
    """Return a body's text. Where it names no encoding, the country in `url` suggests one."""
    return html_to_unicode(content_type, body, url=url)[1]


def is_gzip(body: bytes) -> bool:
    return body.startswith(b"\x1f\x8b")


def inflate(body: bytes, limit: int) -> tuple[bytes, bool]:
    """Return the content, and whether `body` was one clean stream. A `limit` of 0 is none."""
    members: list[bytes] = []
    size = 0
    while not members or is_gzip(body):
        inflater = isal_zlib.decompressobj(wbits=31)
        try:
            members.append(inflater.decompress(body, limit and limit - size + 1))
        except isal_zlib.error as error:  # type: ignore[misc]
            raise BrokenBody("body can't be inflated") from error
        size += len(members[-1])
        if 0 < limit < size:
            raise LimitExceeded(f"more than {limit:,} bytes once inflated")
        if not inflater.eof:
            raise BrokenBody("body cut off")
        body = inflater.unused_data
    return b"".join(members), len(members) == 1 and not body
