"""The text of a seeds file, in whatever encoding it was saved."""

import codecs
from pathlib import Path

from crawler.errors import BadUsage


def read_text(name: str) -> str:
    if not name.strip():
        raise BadUsage("seeds_file is empty: expected the name of a file")
    try:
        data = Path(name).expanduser().read_bytes()
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", error)
        raise BadUsage(f"seeds_file {name} can't be read: {reason}") from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise BadUsage(f"seeds_file {name} is a spreadsheet or an archive: save it as CSV or text")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if data.count(0) > len(data) / 8:
        # Seeds are mostly ASCII, so the side that the zero bytes are on gives the byte order.
        big_endian = data[::2].count(0) > data[1::2].count(0)
        return data.decode("utf-16-be" if big_endian else "utf-16-le", "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
