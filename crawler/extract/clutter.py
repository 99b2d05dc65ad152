"""What lies within a page's main region and only looks like content.

Losing content is worse than keeping clutter, so no rule takes a block of code or a table,
nor a large share of the text.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from turbohtml import Element, Text

from crawler.extract.main_region import name_words, outermost, size_of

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
_LARGEST_SHARE_OF_A_NAME = 0.6
_ARTICLE_SHARE = 0.9
_SHORTEST_PARAGRAPH = 60
_SHORTEST_ARTICLE = 800
# A page with more of its text in links is an index, whose cards are its content.
_ARTICLE_LINK_SHARE = 0.3


@dataclass(slots=True)
class _Size:
    """Characters of text in an element: all, those in links and those in paragraphs."""

    text: int = 0
    links: int = 0
    prose: int = 0


def drop_clutter(content: Element) -> None:
    """Take controls, bylines, promotions and teasers out of a page's main region."""
    _drop(content.select(_CONTROLS), content)
    _drop(_named_as_clutter(content), content)
    sizes = _measure(content, {})
    if sizes[content].prose >= _SHORTEST_ARTICLE:
        _drop(_beside_article(content, sizes), content)
        sizes = _measure(content, {})
        if sizes[content].links < sizes[content].text * _ARTICLE_LINK_SHARE:
            _drop((box for box, size in sizes.items() if _is_teasers(box, size)), content)


def _drop(elements: Iterable[Element], content: Element) -> None:
    largest = size_of(content) * _LARGEST_CLUTTER_SHARE
    for element in list(elements):
        is_precious = element.closest("pre, code, h1") or element.select_one(_PRECIOUS)
        if not is_precious and size_of(element) <= largest:
            element.extract()


def _named_as_clutter(content: Element) -> Iterator[Element]:
    by_word = defaultdict(list)
    for element in content.select("[class]:not(pre *)"):
        if word := _clutter_word(element.attr("class")):
            by_word[word].append(element)
    # On a page of reviews or of authors, they are the content.
    largest = size_of(content) * _LARGEST_SHARE_OF_A_NAME
    for elements in by_word.values():
        small = outermost([each for each in elements if size_of(each) <= largest])
        if sum(map(size_of, small)) <= largest:
            yield from small


@lru_cache(maxsize=4096)
def _clutter_word(names: str | None) -> str | None:
    found = _CLUTTER_NAME.search(name_words(names or ""))
    return found and found[0]


def _beside_article(content: Element, sizes: dict[Element, _Size]) -> Iterator[Element]:
    """The boxes passed on the way down to the one that has nearly all the paragraphs."""
    box = content
    while boxes := [each for each in box.children if isinstance(each, Element) and each in sizes]:
        box = max(boxes, key=lambda each: sizes[each].prose)
        beside = [each for each in boxes if each != box and sizes[each].text]
        if sizes[box].prose < sizes[content].prose * _ARTICLE_SHARE:
            return
        if any(_continues(box, each) for each in beside):
            return
        yield from beside


def _continues(box: Element, sibling: Element) -> bool:
    """Whether `sibling` is another part of the same text."""
    if sibling.matches("p, ul, ol, dl, pre, table, blockquote, details, aside, h2, h3, h4"):
        return True
    return (sibling.tag, sibling.attr("class")) == (box.tag, box.attr("class"))


def _is_teasers(box: Element, size: _Size) -> bool:
    """Whether it is cards that lead to other pages."""
    if size.links <= size.text / 2 or box.tag not in ("div", "section", "ul"):
        return False
    return bool(box.select_one(_CARD_PARTS)) and len(box.select("a[href]:not([href^='#'])")) > 1


def _measure(box: Element, sizes: dict[Element, _Size]) -> dict[Element, _Size]:
    """Add `box` and the boxes in it to `sizes`. One pass, as hundreds may nest around a text."""
    size = sizes[box] = _Size()
    if box.tag in ("p", "pre", "a"):
        size.text = size_of(box)
        size.links = sum(map(size_of, box.iter_elements("a", include_self=True)))
        size.prose = size.text if box.tag != "a" and size.text >= _SHORTEST_PARAGRAPH else 0
        return sizes
    for child in box.children:
        if isinstance(child, Element):
            inner = _measure(child, sizes)[child]
            size.text += inner.text
            size.links += inner.links
            size.prose += inner.prose
        elif isinstance(child, Text):
            size.text += size_of(child)
    return sizes
