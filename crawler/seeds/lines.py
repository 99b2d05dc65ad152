"""The seeds in one line or cell, among bullets, links and comments."""

import re
from collections.abc import Callable

Parse = Callable[[str], str | None]
IGNORED_LINE = re.compile(r"""[\s"]*(#(?![,;\t])|//\s|```)|[-=*_|:,;"\s]*$""")
_TRAILING_COMMENT = re.compile(r"\s(#|//\s).*", re.S)
BULLET = re.compile(r"(?:(?:[-*+•>]|\d+[.)]|\[[ xX]\])\s+)+")
_IMAGE = re.compile(r"!\[[^\]]*\]\([^)]*\)")
_LINK_TARGET = re.compile(r"\]\(\s*<?((?:[^\s()<>]|\([^\s()]*\))+)")
_URL = re.compile(r"https?://(?:[^\s<>\"`()|]|\([^\s()]*\))+", re.I)
_DESCRIPTION = re.compile(r"\s+[-–—]\s.*|:\s.*|\s+\(.*", re.S)
_QUOTES = "\"'`*<>“”‘’"


def seeds_in(text: str, parse: Parse) -> list[str] | None:
    """Return the seeds of one line or cell, or None if it can't be read."""
    text = text.strip()
    if bullet := BULLET.match(text):
        text = text[bullet.end() :]
    if targets := _LINK_TARGET.findall(_IMAGE.sub("", text)):
        if all(target.startswith("#") for target in targets):
            return []  # A table of contents.
        return _first_seed([target for target in targets if not target.startswith("#")], parse)
    text = _DESCRIPTION.sub("", whole := _TRAILING_COMMENT.sub("", text))
    # A comma inside a URL is part of it, unless another URL follows.
    separators = r"\s+|[,;](?=\s|$|https?://)" if "://" in text else r"[\s,;]+"
    words = [word.strip(_QUOTES) for word in re.split(separators, text) if word]
    if words and (len(words) == 1 or all("/" in word or "." in word for word in words)):
        seeds = [seed for word in words if (seed := parse(word))]
        if len(seeds) == len(words) and (text == whole or "/" in text or "://" not in whole):
            return seeds
    return _first_seed([url.rstrip(".,;:*") for url in _URL.findall(whole)], parse)


def _first_seed(candidates: list[str], parse: Parse) -> list[str] | None:
    return next(([seed] for seed in map(parse, candidates) if seed), None)
