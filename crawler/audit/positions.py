"""Find where in its Markdown each link is written.

The renderer tells only a block's lines, and none for raw HTML or a reference's definition. So a
mark that holds its own offset goes into all that could be a URL, and the marks that come out in
an `href` or a `src` belong to real links.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from html import unescape
from urllib.parse import unquote

from crawler.extract.lists.markup import Element, parse_fragment
from crawler.extract.lists.rendering import markdown_to_html

# The mark goes after what makes a bare URL a link.
_WEB = r"(?:https?://|www\.)"
_CANDIDATE = re.compile(
    r"(?:\]\(\s*<?"
    r"|^[ \t>]*\[(?!\^)[^\]\n]{1,999}\]:[ \t]*<?(?=\S)"
    r"""|\b(?:href|src)\s*=\s*["']?"""
    # A URL that is a reference's label must stay equal to the label of its definition.
    rf"|(?<!\[)(?={_WEB}))(?P<url>{_WEB}?)",
    re.IGNORECASE | re.MULTILINE,
)
_MARK = re.compile(r"zqj(\d+)jqz")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
# The longest that a URL's escapes are taken to make it.
_MOST_EXTRA_CHARS = 200


def linking_elements(root: Element) -> Iterator[tuple[Element, str]]:
    """Each link and image outside code, with where it leads."""
    for element in root.iter("a", "img"):
        # GitHub serves other sites' images through a proxy.
        names = ("href",) if element.tag == "a" else ("data-canonical-src", "src")
        href = next((element.get(name) for name in names if name in element.attrib), None)
        if href is not None and next(element.iterancestors("pre", "code"), None) is None:
            yield element, href.strip(" \t\r\n")


class Positions:
    """Hands out the places of a text's links, in the order that they are rendered."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._offsets: dict[str, deque[int]] = defaultdict(deque)
        marked = _CANDIDATE.sub(lambda found: f"{found[0]}zqj{found.start('url')}jqz", text)
        for _, href in linking_elements(parse_fragment(markdown_to_html(marked))):
            if mark := _MARK.search(href):
                self._offsets[_MARK.sub("", href).strip()].append(int(mark[1]))

    def take(self, href: str) -> tuple[int | None, str | None]:
        """The next such link's offset, and the characters that spell it."""
        if offsets := self._offsets.get(href):
            offset = offsets.popleft()
            return offset, self._spelling(href, offset)
        # A guess is good enough for a line, and not for `--fix`.
        offset = self._text.find(href.removeprefix("mailto:"))
        return offset if offset >= 0 else None, None

    def _spelling(self, href: str, offset: int) -> str | None:
        if self._text.startswith(href, offset):
            return href
        wanted = unquote(href)
        if self._text[offset : offset + 4].lower() == "www.":
            wanted = wanted.removeprefix("http://")
        for length in range(len(wanted), len(href) + _MOST_EXTRA_CHARS):
            spelling = self._text[offset : offset + length]
            if wanted in (unquote(spelling), unquote(unescape(_ESCAPE.sub(r"\1", spelling)))):
                return spelling
        return None
