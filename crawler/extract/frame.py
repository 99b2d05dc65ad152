"""Learn a site's frame, the boxes that it puts around each page's text, and find it on a page.

A box is named by its depth, tag, id and class, as in "3 div#top.wide", so that a menu is known
whatever it lists. A second name adds a digest of its words, for boxes that look like any other.
A name belongs to the frame if, on most pages that have it, the box lies at the start or the end
of the page and holds little but links and words that other pages have too. What repeats only in
the middle of the text, such as a heading "Parameters", is content.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from turbohtml import Document, Element, Text

from crawler.errors import LimitExceeded
from crawler.extract.html import drop_unshown, parse_html
from crawler.extract.model import Frame

_SAMPLE_CHARS = 10_000_000
# Words or boxes repeat if at least this many of the pages have them, and this share.
_LEAST_PAGES = 3
_LEAST_SHARE = 0.15
# The share of a name's boxes that must look like frame.
_AGREEMENT = 0.85
# A frame holds a few words of its page: its title, its neighbours' titles, its date.
_FEW_CHARS = 200
_LEAST_OWN_CHARS = 20
_MOST_WORDED_PIECES = 500
# What lies within these is a part of a text, never a part of the page's layout.
_TEXT_TAGS = {"a", "p", "pre", "code", "ul", "ol", "dl", "h1", "h2", "h3", "h4", "h5", "h6"}
_INLINE_TAGS = {"a", "span", "img", "b", "i", "em", "strong", "code", "small"}
_MAIN = "main, article, [role=main]"
# A table that only lays out a page has no header cells.
_CODE_OR_DATA = "pre, table:has(> * > tr > th)"


class _Role(Enum):
    """What a box looks like on one page."""

    TEXT = auto()
    BESIDE_TEXT = auto()
    # It may be the author's, so it takes half of the pages to make it frame.
    EDGE_OF_TEXT = auto()


class _Piece(NamedTuple):
    """A text node or a picture, and the link that it is in."""

    text: str
    href: str | None


class _Box(NamedTuple):
    """An element, and where its pieces start and end among the page's."""

    element: Element
    depth: int
    start: int
    end: int


def find_frame(page: Document, frame: Frame) -> list[Element]:
    """Return the boxes of the page that `frame` names."""
    body = page.select_one("body")
    if not frame or body is None:
        return []
    return [box.element for box, _ in _framing_boxes(_Layout(body), frame)]


def learn_frame(pages: Iterable[str]) -> Frame:
    """Return the names of the boxes that frame these pages of one site."""
    layouts = list(_layouts(pages))
    least = max(_LEAST_PAGES, _LEAST_SHARE * len(layouts))
    pages_with = Counter(text for each in layouts for text in {text for text, _ in each.pieces})
    most = max(least, len(layouts) / 2)
    repeated = {text for text, count in pages_with.items() if count >= least}
    # Counted apart, since a menu has every page's title on every page.
    headed = Counter(text for each in layouts for text in set(each.headings().values()))
    site_headings = {text for text, count in headed.items() if count >= most}

    votes: dict[str, Counter[_Role]] = defaultdict(Counter)
    for layout in layouts:
        for name, role in _PageRoles(layout, repeated, site_headings).roles():
            votes[name][role] += 1
    names = frozenset(
        name
        for name, roles in votes.items()
        if roles[_Role.TEXT] <= (1 - _AGREEMENT) * roles.total()
        and (roles[_Role.BESIDE_TEXT] >= least or roles.total() >= most)
    )
    # A name that is only ever within another would add nothing but a risk.
    return frozenset(name for each in layouts for _, name in _framing_boxes(each, names))


def _framing_boxes(layout: "_Layout", frame: Frame) -> Iterator[tuple[_Box, str]]:
    """Yield the outermost boxes that `frame` names, once with each name that they have in it."""
    # A bar with the same class and words may come again at any depth, above each section.
    bars = {_without_depth(name): name for name in sorted(frame) if "#" in name and "\n" in name}
    places = {name.partition("\n")[0] for name in (*frame, *bars)}
    # A box that is known only by its place may hold the content of an unusual page.
    largest = max(len(_unlinked(layout.pieces)) / 2, 5 * _FEW_CHARS)
    last = None
    for box in reversed(layout.boxes):
        place = _place(box)
        if places.isdisjoint([place, _without_depth(place)]) or (last and _overlap(box, last)):
            continue
        pieces = layout.pieces_of(box)
        worded = _worded(place, pieces)
        names = [worded, bars.get(_without_depth(worded))]
        if len(_unlinked(pieces)) < largest:
            names.append(place)
        for name in frame.intersection(names):
            last = box
            yield box, name


def _layouts(pages: Iterable[str]) -> Iterator["_Layout"]:
    room = _SAMPLE_CHARS
    for html in pages:
        # A manual on one page would take all the room, and it shows no more of the frame.
        if len(html) > room / 4:
            continue
        room -= len(html)
        with suppress(LimitExceeded):
            page = parse_html(html)
            drop_unshown(page)
            yield from map(_Layout, page.select("body"))


class _Layout:
    """A page as its pieces of text in order, and the boxes that hold them."""

    def __init__(self, body: Element) -> None:
        self.body = body
        self.pieces: list[_Piece] = []
        # Each after those within it.
        self.boxes: list[_Box] = []
        self._read(body, depth=1, href=None, has_boxes=True)

    def pieces_of(self, box: _Box) -> list[_Piece]:
        return self.pieces[box.start : box.end]

    def headings(self) -> dict[_Box, str]:
        """Return the text of each heading that could be the page's title."""
        return {
            box: "".join(text for text, _ in self.pieces_of(box))
            for box in self.boxes
            if box.element.tag in ("h1", "h2", "h3") or box.element.has_class("title")
        }

    def _read(self, parent: Element, depth: int, href: str | None, has_boxes: bool) -> None:
        for node in parent.children:
            if isinstance(node, Text):
                self._add(node.data, href)
            elif isinstance(node, Element):
                start = len(self.pieces)
                tag = node.tag
                if tag == "img":
                    self._add((node.attr("src") or "").split("/")[-1][:100], href)
                link = node.attr("href") if tag == "a" else href
                self._read(node, depth + 1, link, has_boxes and tag not in _TEXT_TAGS)
                if has_boxes and len(self.pieces) > start:
                    self.boxes.append(_Box(node, depth, start, len(self.pieces)))

    def _add(self, text: str, href: str | None) -> None:
        # Separators and permalink signs say nothing of whose a text is.
        if any(map(str.isalnum, text)):
            self.pieces.append(_Piece("".join(text.split()), href))


def _place(box: _Box) -> str:
    """Name a box by its depth, tag, id and class."""
    element = box.element
    names = f"#{element.attr('id') or ''}.{element.attr('class') or ''}"
    return f"{box.depth} {element.tag}{'.'.join(names.split())}".removesuffix("#.")


def _without_depth(name: str) -> str:
    return name.partition(" ")[2]


def _worded(place: str, pieces: list[_Piece]) -> str:
    """Name a box by its place and a digest of its words."""
    # The links of "Next: ..." differ from page to page, and the words between them don't.
    text = _unlinked(pieces) or "".join(text for text, _ in pieces)
    return f"{place}\n{zlib.crc32(text.encode(errors='replace')):x}"


def _unlinked(pieces: list[_Piece]) -> str:
    return "".join(text for text, href in pieces if href is None)


class _PageRoles:
    """Tells which boxes of one sampled page look like frame."""

    def __init__(self, layout: _Layout, repeated: set[str], site_headings: set[str]) -> None:
        self._layout = layout
        self._repeated = repeated
        whole = _Box(layout.body, depth=0, start=0, end=len(layout.pieces))
        # With no heading, the text starts at the first words that other pages don't have.
        first = next((n for n, (text, _) in enumerate(layout.pieces) if text not in repeated), 0)
        self._title = self._find_title(site_headings) or whole._replace(start=first, end=first)
        # A frame may repeat the page's title.
        not_own = repeated | {text for text, _ in self._layout.pieces_of(self._title)}
        own_sizes = [0 if href or text in not_own else len(text) for text, href in layout.pieces]
        # How many characters come before each piece: of all text, and of the page's own.
        self._all_before = [0, *accumulate(len(text) for text, _ in layout.pieces)]
        self._own_before = [0, *accumulate(own_sizes)]
        self._own = self._own_before[-1]
        self._text = next(filter(self._holds_the_text, layout.boxes), whole)
        # The text goes on at least as far as these, though all their words may repeat.
        self._end_of_code_and_data = max(
            (
                box.end
                for box in layout.boxes
                if _overlap(box, self._text) and box.element.matches(_CODE_OR_DATA)
            ),
            default=0,
        )
        self._unrepeated_chars = sum(len(text) for text, _ in layout.pieces if text not in not_own)

    def roles(self) -> set[tuple[str, _Role]]:
        """Return each name that the page's boxes have, with each role that it has here."""
        roles: set[tuple[str, _Role]] = set()
        # A page that has next to nothing but what repeats can't show where its text is.
        if self._unrepeated_chars < _LEAST_OWN_CHARS:
            return roles
        for box in self._layout.boxes:
            place = _place(box)
            role = self._role(box)
            if "#" in place:
                roles.add((place, role))
            if box.end - box.start <= _MOST_WORDED_PIECES:
                roles.add((_worded(place, self._layout.pieces_of(box)), role))
        return roles

    def _size(self, box: _Box) -> int:
        return self._all_before[box.end] - self._all_before[box.start]

    def _few_chars(self, box: _Box) -> float:
        """Return how many characters are few for a box. A long menu has more between its links."""
        return max(_FEW_CHARS, self._size(box) / 5)

    def _own_in(self, box: _Box) -> int:
        return self._own_before[box.end] - self._own_before[box.start]

    def _find_title(self, site_headings: set[str]) -> _Box | None:
        """Return the first <h1> that other pages don't have, or else the first such heading."""
        headings = self._layout.headings()
        own = [box for box, text in headings.items() if text not in site_headings]
        titles = [box for box in own if box.element.tag == "h1"] or own
        # A bar at the top may have the same heading as the text.
        if len(titles) > 1 and headings[titles[0]] == headings[titles[1]]:
            return titles[1]
        return titles[0] if titles else None

    def _holds_the_text(self, box: _Box) -> bool:
        has_title = box.start <= self._title.start and self._title.end <= box.end
        # An index has no text but its links, which may be anywhere.
        return has_title and self._own_in(box) >= max(0.9 * self._own, _LEAST_OWN_CHARS)

    def _role(self, box: _Box) -> _Role:
        own = self._own_in(box)
        before = self._own_before[box.start]
        if own > self._few_chars(box) or min(before, self._own - before - own) > _FEW_CHARS:
            return _Role.TEXT
        if _overlap(box, self._title) or box.element.matches("pre, :has(pre)"):
            return _Role.TEXT
        is_after_title = box.start >= self._title.end
        if is_after_title and (_overlap(box, self._text) or box.element.closest(_MAIN)):
            return _Role.EDGE_OF_TEXT if self._is_at_edge_of_text(box) else _Role.TEXT
        is_mostly_own = own > self._size(box) / 2
        return _Role.TEXT if is_mostly_own and self._count_links(box)[0] < 2 else _Role.BESIDE_TEXT

    def _is_at_edge_of_text(self, box: _Box) -> bool:
        """Tell whether a box is a menu that opens or ends the text, or a notice that ends it.

        An API's reference is made of links and repeated words too, so little else may be taken.
        """
        pieces = self._layout.pieces_of(box)
        unlinked = len(_unlinked(pieces))
        is_part_of_line = box.element.tag in _INLINE_TAGS and box.depth > self._text.depth + 1
        if unlinked > self._few_chars(box) or is_part_of_line:
            return False
        menu_links, links = self._count_links(box)
        is_menu = menu_links > 1 and menu_links >= 0.4 * links
        below_title = self._all_before[box.start] - self._all_before[self._title.end]
        if is_menu and below_title <= _FEW_CHARS:
            return self._own_in(box) <= self._size(box) / 4
        if box.start < self._end_of_code_and_data:
            return False
        rest = self._layout.pieces[box.end : self._text.end]
        if any(text not in self._repeated for text, _ in rest) or len(_unlinked(rest)) > _FEW_CHARS:
            return False
        # Links that differ from page to page are the text's "See also", but one may be a date.
        is_notice = not self._own_in(box) and (menu_links == links or links == 1 < len(pieces))
        return (is_menu or is_notice) and not box.element.matches("code, :has(code)")

    def _count_links(self, box: _Box) -> tuple[int, int]:
        """Count a box's links that are a menu's, by their words or their target, and all."""
        links = {href: text for text, href in self._layout.pieces_of(box) if href}
        in_menu = [text in self._repeated or href[0] == "#" for href, text in links.items()]
        return sum(in_menu), len(links)


def _overlap(one: _Box, other: _Box) -> bool:
    return one.start < other.end and other.start < one.end
