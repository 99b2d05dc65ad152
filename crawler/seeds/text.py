"""The text of a seeds file, in whatever encoding it was saved."""

from pathlib import Path

from crawler.errors import BadUsage
from crawler.text.encoding import decode_html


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
    return decode_html(data, None)
