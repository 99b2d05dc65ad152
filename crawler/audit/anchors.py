"""Which `#fragments` lead somewhere in a page."""

import re
import unicodedata
from collections.abc import Collection
from urllib.parse import unquote

from crawler.extract.lists.markup import HEADINGS, Element, text_of

# GitHub puts this before every id of a Markdown file, and its script makes up for that.
_USER_CONTENT = "user-content-"
# The top of the page, a script's route or state, and text to highlight.
_NO_ANCHOR = re.compile(r"(?:top)?\Z|[/!?]|.*(?:=|:~:)", re.IGNORECASE)
# GitHub's own: tabs of a home page, and lines of a file.
_GITHUB_ANCHOR = re.compile(r"readme|.+-ov-file|start-of-content|L\d+(?:C\d+)?(?:-L?[\dC]+)?")
# Parts of emoji, which GitHub's anchors have kept in some years and not in others.
_INVISIBLE = re.compile(r"[\ufe0e\ufe0f\u200c\u200d]")


def names_an_anchor(fragment: str, *, on_github: bool) -> bool:
    return not (_NO_ANCHOR.match(fragment) or (on_github and _GITHUB_ANCHOR.fullmatch(fragment)))


def has_anchor(anchors: Collection[str], fragment: str) -> bool:
    return _comparable(fragment) in anchors


def html_anchors(root: Element) -> set[str]:
    names = (element.get(name) for element in root.iter("*") for name in ("id", "name"))
    return {_comparable(name) for name in names if name}


def markdown_anchors(root: Element) -> set[str]:
    """Those that the author wrote, and the one that GitHub gives each heading."""
    slugs: dict[str, int] = {}
    for heading in root.iter(*HEADINGS):
        slug = base = "".join(filter(_stays, text_of(heading).lower())).replace(" ", "-")
        while slug in slugs:
            slugs[base] += 1
            slug = f"{base}-{slugs[base]}"
        slugs[slug] = 0
    return html_anchors(root) | set(map(_comparable, slugs))


def _stays(character: str) -> bool:
    category = unicodedata.category(character)
    return character in " -" or category[0] in "LM" or category in ("Nd", "Nl", "Pc")


def _comparable(name: str) -> str:
    return _INVISIBLE.sub("", unquote(name)).lower().removeprefix(_USER_CONTENT)
