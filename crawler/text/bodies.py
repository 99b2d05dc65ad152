"""Turn a response's body into text: inflate it within a limit, and decode it as a browser does."""

from isal.igzip_lib import DECOMP_GZIP, IgzipDecompressor, IsalError
from w3lib.encoding import html_to_unicode

from crawler.errors import BrokenBody, LimitExceeded

# Most pages fit in one part, so their buffer need not grow and be copied.
PART_BYTES = 512 * 1024


def decode_html(body: bytes, content_type: str | None, url: str | None = None) -> str:
    """Return a body's text. Where it names no encoding, the country in `url` suggests one."""
    return html_to_unicode(content_type, body, url=url)[1]


def is_gzip(body: bytes) -> bool:
    return body.startswith(b"\x1f\x8b")


def inflate(body: bytes, limit: int) -> tuple[bytes, bool]:
    """Return the content, and whether `body` was one clean stream. A `limit` of 0 is none."""
    parts: list[bytes] = []
    size = 0
    streams = 0
    while not streams or is_gzip(body):
        streams += 1
        inflater = IgzipDecompressor(DECOMP_GZIP)
        while not inflater.eof:
            try:
                parts.append(inflater.decompress(body, PART_BYTES))
            except IsalError as error:  # type: ignore[misc]
                raise BrokenBody("body can't be inflated") from error
            # The inflater keeps its input. This is empty until the stream ends, then what follows.
            body = inflater.unused_data
            size += len(parts[-1])
            if 0 < limit < size:
                raise LimitExceeded(f"more than {limit:,} bytes once inflated")
            if not (parts[-1] or inflater.eof):
                raise BrokenBody("body cut off")
    return b"".join(parts), streams == 1 and not body
