"""Find the encoding of a page as a browser would."""

import codecs
import re

from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding, read_bom


def decode_html(body: bytes, content_type: str | None) -> str:
    """Decode by the BOM, the header or the meta tag, else as UTF-8 or windows-1252."""
    return text_and_encoding(body, content_type)[0]


def text_and_encoding(body: bytes, content_type: str | None) -> tuple[str, str]:
    encoding, bom = read_bom(body)
    body = body[len(bom or b"") :]
    encoding = encoding or _from_header(content_type) or _from_meta(body)
    if encoding:
        try:
            return body.decode(encoding, "replace"), encoding
        except (LookupError, UnicodeError):
            pass  # Python has codecs, such as "hex", that are not character sets.
    try:
        return body.decode(), "utf-8"
    except UnicodeDecodeError:
        return body.decode("cp1252", "replace"), "cp1252"


def _from_header(content_type: str | None) -> str | None:
    return http_content_type_encoding(re.sub("[\"']", "", content_type or ""))


def _from_meta(body: bytes) -> str | None:
    encoding = html_body_declared_encoding(body)
    # A tag that could be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if encoding and is_unicode(encoding) else encoding


def is_unicode(encoding: str) -> bool:
    return encoding == "utf-8" or codecs.lookup(encoding).name.startswith("utf")
