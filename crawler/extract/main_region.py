"""The part of a page that is its own, as its markup tells. Quick enough for every page crawled."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import islice

from turbohtml import Document, Element, Node, Text

_HEADINGS = "h1, h2, h3, h4, h5, h6"
# A frame is what a site puts around each page: a menu, a sidebar, a footer.
_FRAME_TAGS = {"nav", "aside", "footer", "dialog"}
_FRAME_ROLES = {
    *("navigation", "banner", "contentinfo", "complementary", "search"),
    *("dialog", "alertdialog", "menu", "menubar", "toolbar"),
}
_FRAME_NAME = re.compile(
    r"\b(?:nav|navbar|navigation|menu|breadcrumbs?|masthead|pagination|pager|cookies?|consent"
    r"|related|share|sharing|social|newsletter|advert\w*|ads?|popup|modal|comments)\b"
    r"|sidebar|footer|(?:^| )(?:site|page|global)?-?header(?: |$)"
)
_NOTE_NAME = re.compile("note|admonition|callout|-aside--")
_BLOCKS = (*_FRAME_TAGS, "header", "div", "section", "ul", "ol", "form")
_NAMED_PARTS = "p[class]:not(aside > *), p[id], td[class], td[id]"
_HIDDEN = "[hidden]:not(:has(*)), [style*='display:'][style*=none]:not(:has(*))"
_TOKEN = re.compile(r"\s*\S+\s*")
_SHORT_TEXT = 100
_LONG_TEXT = 1_000


def main_region(page: Document) -> tuple[Element, list[Element]]:
    """The region, and the frames that were taken out of it."""
    region = _landmark(page)
    by_sign = defaultdict(list)
    for element in [*region.iter_elements(_BLOCKS), *region.select(_NAMED_PARTS)]:
        if (sign := _frame_sign(element)) and not element.closest("pre, code"):
            by_sign[sign].append(element)
    # One hidden word is a token for the site's scripts.
    frames = [each for each in region.select(_HIDDEN) if _TOKEN.fullmatch(each.text)]
    size = size_of(region) if by_sign else 0
    for sign, elements in by_sign.items():
        # A name such as "has-sidebar" is on what holds the content, and a restaurant's
        # "menu-item" is on each piece of it.
        alike = [each for each in elements if sign == "nav" or not _hold_content([each], size)]
        if sign == "nav" or not _hold_content(alike, size):
            frames += alike
    frames = outermost(frames)
    for frame in frames:
        frame.extract()
    return region, frames


def size_of(node: Node) -> int:
    """How many characters of text it has, but for white space."""
    text = node.text
    return len(text) - text.count(" ") - text.count("\n") - text.count("\t")


def name_words(names: str) -> str:
    """A class or an id in lower case, with hyphens between its words."""
    # Blogs name a post's box after its topics, which may be "social" or "reviews".
    names = re.sub(r"(?<!\S)(?:category|tag)-\S+", "", names)
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", "-", names).lower()


def _landmark(page: Document) -> Element:
    body = next(page.iter_elements("body"), page.root)
    assert body is not None
    mains = body.select("main, [role=main]") or [body]
    main = max(mains, key=size_of) if len(mains) > 1 else mains[0]
    if sum(map(len, islice(main.stripped_strings, _SHORT_TEXT))) >= _SHORT_TEXT:
        return main
    # Some templates put the mark on a page's title alone.
    prose = sum(size_of(p) for p in body.iter_elements("p") if not p.closest("nav, aside, footer"))
    return main if size_of(main) and prose < _LONG_TEXT else body


def _frame_sign(element: Element) -> str | None:
    """The tag, role or word that marks it as a frame."""
    tag, role = element.tag, element.attr("role")
    if (tag == "aside" or element.has_class("sidebar")) and _is_note(element):
        return None
    if tag in _FRAME_TAGS:
        return tag
    if role in _FRAME_ROLES:
        return role
    if tag == "header":
        return None if element.closest("main, article, section, [role=main]") else tag
    if word := _frame_word(element.attr("class")):
        return word
    # A section's id is made of its heading's words, which may be "cookies" or "navigation".
    word = _frame_word(element.attr("id"))
    return None if word and _is_named_by_heading(element) else word


def _is_note(box: Element) -> bool:
    """Whether it is set into the text by its author, not beside it by the site."""
    names = f"{box.attr('class')} {box.attr('role')}"
    return bool(_NOTE_NAME.search(names)) or box.matches("section[id] > :is(h1, h2, h3) ~ *")


def _is_named_by_heading(element: Element) -> bool:
    is_section = element.tag == "section" or element.has_class("section")
    heading = element.select_one(_HEADINGS)
    if not is_section or heading is None:
        return False
    has_permalink = heading.select_one("a[href^='#']") is not None
    return has_permalink or element.attr("id") not in ("comments", "sidebar", "footer")


@lru_cache(maxsize=4096)
def _frame_word(names: str | None) -> str | None:
    found = _FRAME_NAME.search(name_words(names)) if names else None
    return found and found[0]


def _hold_content(elements: list[Element], region_size: int) -> bool:
    elements = outermost(elements)
    size = sum(map(size_of, elements))
    if size > region_size / 2:
        links = "".join([link.text for each in elements for link in each.iter_elements("a")])
        size -= size_of(Text(links))
    has_title = any(each.select_one("h1") for each in elements)
    return size > region_size * (0.5 if has_title or size > _LONG_TEXT else 0.9)


def outermost(elements: list[Element]) -> list[Element]:
    if len(elements) < 2:
        return elements
    every = set(elements)
    return [each for each in elements if every.isdisjoint(each.ancestors)]
