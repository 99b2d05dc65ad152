"""Inflates gzip within a limit."""

from isal import isal_zlib

from crawler.errors import BrokenBody, LimitExceeded


def is_gzip(body: bytes) -> bool:
    return body.startswith(b"\x1f\x8b")


def inflate(body: bytes, limit: int) -> tuple[bytes, bool]:
    """The content, and whether `body` was one clean stream, fit to be stored as it is."""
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
