"""Reads Content-Type as a browser does."""

import re

from scrapy.http import Headers

_VALUES = re.compile(r'(?:"[^"]*"|[^,])+')
_MEDIA_TYPE = re.compile(r"\s*([\w.+-]+/[\w.+-]+)")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.I)
_SAYS_NOTHING = ("unknown/unknown", "application/unknown")


def content_type(headers: Headers) -> tuple[str, str]:
    """The media type and the charset, either of which may be empty.

    Of several types the last counts, and a repeat of one keeps its charset.
    """
    media_type = charset = ""
    for value in _VALUES.findall(b",".join(headers.getlist("Content-Type")).decode("latin-1")):
        if match := _MEDIA_TYPE.match(value):
            if match[1].lower() != media_type:
                media_type, charset = match[1].lower(), ""
            charset = named[1] if (named := _CHARSET.search(value)) else charset
    return "" if media_type in _SAYS_NOTHING else media_type, charset
