"""What lies within a page's main region and only looks like content.

Losing content is worse than keeping clutter, so no rule takes a block of code or a table,
nor a large share of the text.
"""

import re
from collections.abc import Iterable

from turbohtml import Element

from crawler.extract.main_region import name_words, size_of

_CONTROLS = (
    "select, textarea, fieldset, [role=button], [role=tooltip], audio, video, object,"
    " form:has(input:not([type=hidden]), select, textarea),"
    " button:not(:is(h2, h3, h4, h5, dt) *, [aria-expanded]),"
    " [hidden]:not([role=tabpanel], [role=region], [hidden=until-found])"
)
_CLUTTER_NAME = re.compile(
    r"\b(?:authors?|byline|bio|promo|cta|subscribe|signup|feedback|recommend\w*|toc|tags"
    r"|btn|buttons|sr-only|visually-?hidden|screen-reader|skip-link|login|reviews|trending"
    r"|table-of-contents|(?:post|entry|article)-meta|sort|disclaimer|disclosure)\b"
)
_CARD_PARTS = "img, a :is(h2, h3, h4), :is(h2, h3, h4) a[href]:not([href^='#'])"
_PRECIOUS = "pre, table, h1"
_LARGEST_CLUTTER_SHARE = 0.4
_ARTICLE_SHARE = 0.9
_SHORTEST_PARAGRAPH = 60
_SHORTEST_ARTICLE = 800


def drop_clutter(content: Element) -> None:
    """Take controls, bylines, promotions and teasers out of a page's main region."""
    _drop(content.select(_CONTROLS), content)
    _drop(filter(_has_clutter_name, content.select("[class]")), content)
    if _prose_size(content) >= _SHORTEST_ARTICLE:
        _keep_article(content)
        if _link_share(content) < 0.3:
            _drop(filter(_is_teasers, content.select("div, section, ul")), content)


def _drop(elements: Iterable[Element], content: Element) -> None:
    largest = size_of(content) * _LARGEST_CLUTTER_SHARE
    for element in list(elements):
        is_precious = element.closest("pre, code, h1") or element.select_one(_PRECIOUS)
        if not is_precious and size_of(element) <= largest:
            element.extract()


def _has_clutter_name(element: Element) -> bool:
    return bool(_CLUTTER_NAME.search(name_words(element.attr("class") or "")))


def _keep_article(content: Element) -> None:
    """Go down to the box that has nearly all the paragraphs, dropping the boxes beside it."""
    enough = _prose_size(content) * _ARTICLE_SHARE
    box = content
    while boxes := [child for child in box.children if isinstance(child, Element)]:
        inner = max(boxes, key=_prose_size)
        beside = [each for each in boxes if each != inner]
        if _prose_size(inner) < enough or any(_continues(inner, each) for each in beside):
            return
        _drop(beside, content)
        box = inner


def _continues(box: Element, sibling: Element) -> bool:
    """Whether `sibling` is another part of the same text."""
    if not size_of(sibling):
        return False
    if sibling.matches("p, ul, ol, dl, pre, table, blockquote, details, aside, h2, h3, h4"):
        return True
    return (sibling.tag, sibling.attr("class")) == (box.tag, box.attr("class"))


def _is_teasers(element: Element) -> bool:
    """Whether it is cards that lead to other pages."""
    links = element.select("a[href]:not([href^='#'])")
    is_cards = len(links) > 1 and element.select_one(_CARD_PARTS)
    return bool(is_cards) and _link_share(element) > 0.5


def _prose_size(element: Element) -> int:
    sizes = map(size_of, element.iter_elements(("p", "pre"), include_self=True))
    return sum(size for size in sizes if size >= _SHORTEST_PARAGRAPH)


def _link_share(element: Element) -> float:
    return sum(map(size_of, element.iter_elements("a"))) / max(size_of(element), 1)
