"""The part of a page that is its own, as its markup tells. Quick enough for every page crawled."""

import re
from functools import lru_cache

from turbohtml import Document, Element

_FRAME_TAGS = {"nav", "aside", "footer", "dialog"}
_BLOCKS = (*_FRAME_TAGS, "header", "div", "section", "ul", "ol", "form")
_NAMED_PARTS = "p[class], p[id], td[class], td[id]"
_FRAME_ROLES = {
    *("navigation", "banner", "contentinfo", "complementary", "search"),
    *("dialog", "alertdialog", "menu", "menubar", "toolbar"),
}
_FRAME_NAME = re.compile(
    r"(?<![a-z])(?:nav|navbar|navigation|menu|breadcrumbs?|masthead|pagination|pager|cookies?"
    r"|consent|related|share|sharing|social|newsletter|advert\w*|ads?|popup|modal|comments)"
    r"(?![a-z])|sidebar|footer|(?:^| )(?:site|page|global)?[-_]?header(?: |$)"
)
# A name such as "has-sidebar" is on what holds the content, not on what lies beside it.
_LARGEST_FRAME_SHARE = 0.5


def main_region(page: Document) -> tuple[Element, list[Element]]:
    """The region, and the menus, sidebars and footers that were taken out of it."""
    region = _landmark(page)
    frames = list(filter(_is_frame, [*region.iter_elements(_BLOCKS), *region.select(_NAMED_PARTS)]))
    if frames:
        size = _size(region)
        frames = [frame for frame in frames if not _holds_content(frame, size)]
    for frame in frames:
        frame.extract()
    return region, frames


def _landmark(page: Document) -> Element:
    body = next(page.iter_elements("body"), page.root)
    assert body is not None
    mains = body.select("main, [role=main]") or [body]
    main = max(mains, key=_size) if len(mains) > 1 else mains[0]
    return main if any(main.stripped_strings) else body


def _is_frame(element: Element) -> bool:
    if element.tag == "aside" and (element.attr("role") or "").startswith(("note", "doc-")):
        return False
    if element.tag in _FRAME_TAGS or element.attr("role") in _FRAME_ROLES:
        return True
    if element.tag == "header":
        return element.closest("main, article, section, [role=main]") is None
    if _is_frame_name(element.attr("class")):
        return True
    # A heading's anchor is made of its words, which may be "cookies" or "navigation".
    return _is_frame_name(element.attr("id")) and not _is_anchor(element)


def _is_anchor(element: Element) -> bool:
    heading = element.select_one("h1, h2, h3, h4, h5, h6")
    if heading is None:
        return False
    words = re.findall(r"[a-z0-9]+", (element.attr("id") or "").lower())
    is_generated = element.tag == "section" or element.has_class("section")
    return is_generated and (len(words) > 1 or words[0] in heading.text.lower())


@lru_cache(maxsize=4096)
def _is_frame_name(names: str | None) -> bool:
    return bool(names and _FRAME_NAME.search(re.sub(r"([a-z])([A-Z])", r"\1-\2", names).lower()))


def _holds_content(element: Element, region_size: int) -> bool:
    if element.closest("pre, code"):
        return True
    if element.tag == "nav":
        return False
    links = sum(_size(link) for link in element.iter_elements("a"))
    return _size(element) - links > region_size * _LARGEST_FRAME_SHARE


def _size(element: Element) -> int:
    text = element.text
    return len(text) - text.count(" ") - text.count("\n") - text.count("\t")
