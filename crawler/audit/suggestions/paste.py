"""Write a suggestion as a line of the list."""

import re

from crawler.audit.findings import WrittenLink
from crawler.audit.list_pages import LINE_END
from crawler.text import clean

_BULLET = re.compile(
    r"(?P<start>\s*(?:[-*+]|\d+\.)\s+)(?P<bold>[*_]*)\[[^\]]*\]\(\S+?\)(?P=bold)"
    r"(?P<separator>\s*(?:[-–—:：]+\s*))?"
)
_MARKUP = re.compile(r"[\\`*\[\]<>|~]|&(?=#?\w+;)|(?<!\w)_|_(?!\w)")


def paste_line(
    title: str, url: str, description: str | None, above: WrittenLink, text: str | None
) -> str:
    """With the bullet, separator and full stop of the entry `above`, whose file holds `text`."""
    model = LINE_END.split(text)[above.line - 1] if text and above.line else ""
    link = f"[{_escaped(title)}]({url})"
    words = _escaped(description or "").removesuffix(".")
    if words[-1:].isalnum() and (above.description or ".").endswith("."):
        words += "."
    if model.lstrip().startswith("|"):
        cells = re.split(r"(?<!\\)\|", model.strip().strip("|"))
        new = [""] * len(cells)
        new[max(range(len(cells)), key=lambda n: _is_description(cells[n], above))] = words
        new[next((n for n, cell in enumerate(cells) if above.url in cell), 0)] = link
        return f"| {' | '.join(new)} |"
    start, bold, separator = "- ", "", " - "
    if style := _BULLET.match(model):
        start, bold, separator = style["start"], style["bold"], style["separator"] or separator
    return f"{start}{bold}{link}{bold}{separator + words if words else ''}"


def _is_description(cell: str, above: WrittenLink) -> bool:
    return bool(above.description) and (above.description or "")[:20] in cell


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", clean(text))
