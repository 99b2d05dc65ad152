"""Find a page's main text from its own markup, with no other page to compare it with.

`main_region` is quick enough for every page crawled, and `drop_clutter` finishes the job for a
document. Losing content is worse than keeping clutter, so no rule takes a block of code or a
table, nor a large share of the text.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice

from turbohtml import Document, Element, Text

from crawler.extract.html import shown_text, size_of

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
_TITLE_CANDIDATES = (
    "h1, h2, h3, :is(div, p):is(.title, [class$=_title], [class$=-title]):not(:has(p, h1, h2))"
)
_TITLE_MARK = "data-page-title"
_TITLE = f"h1, [{_TITLE_MARK}]"
_MOST_TITLES = 50
_TITLE_LIKENESS = 0.4
_H1_WEIGHT = 1.3
_SHORT_TEXT = 100
_LONG_TEXT = 1_000

# An accordion's panel, which follows the button that opens it.
_FOLDED_TEXT = ":is([aria-expanded], :has(> [aria-expanded])) + :has(p)"
_CONTROLS = (
    "select, textarea, fieldset, [role=button], [role=tooltip], audio, video, object,"
    " form:has(input:not([type=hidden]), select, textarea),"
    " button:not(:is(h2, h3, h4, h5, dt) *, [aria-expanded]),"
    f" [hidden]:not([role=tabpanel], [role=region], [hidden=until-found], {_FOLDED_TEXT}),"
    " .tooltiptext, .tooltip-text, .tooltip-content, .ttc, #toc, #TOC, #table-of-contents,"
    " a[href='#top' i]:not(h1 *, h2 *, h3 *),"
    " span:is([style*='display:none'], [style*='display: none'])"
)
# Generators put these beside each entry of a reference. One in a sentence is the author's.
_SOURCE_LINKS = (
    "a:is([class*=src], [class*=source], [class*=edit], :has(.viewcode-link)):not(p *, li > *)"
)
_SOURCE_LABEL = re.compile(r"\[?(?:src|(?:view )?source|edit(?: this page)?)\]?", re.I)
_CLUTTER_NAME = re.compile(
    r"\b(?:byline|promo|cta|subscribe|signup|feedback|toc|table-of-contents|btn|buttons"
    r"|sr-only|visually-?hidden|screen-reader|skip-link|(?:post|entry|article)-meta)\b"
)
# These may name a manual's content too, so they count only where the site's frame is not known.
_LIKELY_CLUTTER_NAME = re.compile(
    rf"{_CLUTTER_NAME.pattern}"
    r"|\b(?:authors?|bio|recommend\w*|tags|login|reviews|trending|sort|disclaimer|disclosure)\b"
)
_CARD_PARTS = "img, a :is(h2, h3, h4), :is(h2, h3, h4) a[href]:not([href^='#'])"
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


def main_region(page: Document, title: Element | None = None) -> tuple[Element, list[Element]]:
    """Return the region that holds the page's text, and the boxes that were taken out of it.

    A header that holds the `title` is not taken out.
    """
    region = _landmark(page)
    around_title = set(title.ancestors) if title else set()
    by_sign = defaultdict(list)
    for element in [*region.iter_elements(_BLOCKS), *region.select(_NAMED_PARTS)]:
        sign = _frame_sign(element)
        if not sign or element.closest("pre, code"):
            continue
        # The header that has the page's title is the page's, and often has its summary.
        if "header" not in sign or element not in around_title:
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


def region_with_title(page: Document, stated_title: str | None) -> Element:
    """Return the main region, with the page's title in it."""
    title = _find_title(page, stated_title)
    if title is None:
        return main_region(page)[0]
    title.attrs[_TITLE_MARK] = ""
    if title.tag in ("div", "p"):
        title.tag = "h1"
        for trail in title.select("div:has(a[href])"):
            if size_of(trail) < size_of(title):
                trail.extract()
    region, _ = main_region(page, title)
    is_apart = region not in title.ancestors and title not in (region, *region.ancestors)
    if is_apart and not region.select_one("h1"):
        region.insert(0, title)
    return region


def drop_controls(content: Element) -> None:
    """Take forms, buttons, tooltips, hidden boxes and other aids to browsing out of a text."""
    _drop(content.select(_CONTROLS), content)
    links = content.select(_SOURCE_LINKS)
    _drop((link for link in links if _SOURCE_LABEL.fullmatch(link.text.strip())), content)


def drop_clutter(content: Element, *, is_frame_known: bool) -> None:
    """Take out bylines and promotions and, with no known frame, what lies beside an article."""
    if is_frame_known:
        _drop(_named_as(_CLUTTER_NAME, content), content)
        return
    _drop(_named_as(_LIKELY_CLUTTER_NAME, content), content)
    sizes = _measure(content, {})
    if sizes[content].prose >= _SHORTEST_ARTICLE:
        _drop(_beside_article(content, sizes), content)
        sizes = _measure(content, {})
        if sizes[content].links < sizes[content].text * _ARTICLE_LINK_SHARE:
            _drop((box for box, size in sizes.items() if _is_teasers(box, size)), content)


def outermost(elements: list[Element]) -> list[Element]:
    """Return those of the elements that lie within none of the others."""
    if len(elements) < 2:
        return elements
    every = set(elements)
    return [each for each in elements if every.isdisjoint(each.ancestors)]


# The main region


def _find_title(page: Document, stated: str | None) -> Element | None:
    """Return the heading that is most like the `stated` title, or else the only <h1>."""
    wanted = _words(stated or "")
    likeness = {}
    for heading in islice(page.select(_TITLE_CANDIDATES), _MOST_TITLES):
        words = _words(shown_text(heading))
        if not words or heading.closest("nav, aside, footer, dialog, pre, [hidden]"):
            continue
        likeness[heading] = SequenceMatcher(None, words, wanted).ratio()
        if heading.tag == "h1":
            likeness[heading] *= _H1_WEIGHT
        # A site's name is in its titles too, and its heading leads to the home page.
        link = heading.select_one("a[href]") or heading.closest("a[href]")
        if link and "#" not in (link.attr("href") or "") and size_of(link) >= size_of(heading):
            likeness[heading] /= 4
    alike = [heading for heading, each in likeness.items() if each >= _TITLE_LIKENESS]
    if alike:
        return max(alike, key=lambda each: likeness[each])
    tops = [heading for heading in likeness if heading.tag == "h1"]
    return tops[0] if len(tops) == 1 else None


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text[:_LONG_TEXT].lower())


def _landmark(page: Document) -> Element:
    """Return the page's <main>, or else its <body>."""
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
    """Return the tag, role or word that marks it as a part of the frame."""
    tag = element.tag
    role = element.attr("role")
    if (tag == "aside" or element.has_class("sidebar")) and _is_note(element):
        return None
    if tag in _FRAME_TAGS:
        return tag
    if role in _FRAME_ROLES:
        return role
    if tag == "header":
        return None if element.closest("main, article, section, [role=main]") else tag
    if word := _word_in(_FRAME_NAME, element.attr("class")):
        return word
    # An id may be made of a heading's words, or of the name of a function such as "parseCookies".
    word = _word_in(_FRAME_NAME, element.attr("id"))
    if not word or _is_named_by_heading(element):
        return None
    return None if element.attr("id") != "comments" and element.select_one("pre, dt") else word


def _is_note(box: Element) -> bool:
    """Tell whether a box is set into the text by its author, not beside it by the site."""
    names = f"{box.attr('class')} {box.attr('role')}"
    return bool(_NOTE_NAME.search(names)) or box.matches("section[id] > :is(h1, h2, h3) ~ *")


def _is_named_by_heading(element: Element) -> bool:
    is_section = element.tag == "section" or element.has_class("section")
    heading = element.select_one(_HEADINGS)
    if not is_section or heading is None:
        return False
    has_permalink = heading.select_one("a[href^='#']") is not None
    return has_permalink or element.attr("id") not in ("comments", "sidebar", "footer")


@lru_cache(maxsize=8192)
def _word_in(pattern: re.Pattern[str], names: str | None) -> str | None:
    """Return what `pattern` finds in a class or an id, spelled as lower-case-words."""
    # Blogs name a post's box after its topics, which may be "social" or "reviews".
    names = re.sub(r"(?<!\S)(?:category|tag)-\S+", "", names or "")
    found = pattern.search(re.sub(r"(?<=[a-z])(?=[A-Z])|_", "-", names).lower())
    return found and found[0]


def _hold_content(elements: list[Element], region_size: int) -> bool:
    """Tell whether these boxes have too much of the region's text to be its frame."""
    elements = outermost(elements)
    size = sum(map(size_of, elements))
    if size > region_size / 2:
        links = "".join([link.text for each in elements for link in each.iter_elements("a")])
        size -= size_of(Text(links))
    has_title = any(each.select_one("h1") for each in elements)
    return size > region_size * (0.5 if has_title or size > _LONG_TEXT else 0.9)


# Clutter


def _drop(elements: Iterable[Element], content: Element) -> None:
    """Take the elements out, but for large ones and those with code, a table or the title."""
    largest = size_of(content) * _LARGEST_CLUTTER_SHARE
    for element in list(elements):
        if element.closest(f"pre, code, {_TITLE}") or element.select_one(f"pre, table, {_TITLE}"):
            continue
        if size_of(element) <= largest:
            element.extract()


def _named_as(name: re.Pattern[str], content: Element) -> Iterator[Element]:
    by_word = defaultdict(list)
    for element in content.select("[class]:not(pre *)"):
        if word := _word_in(name, element.attr("class")):
            by_word[word].append(element)
    # On a page of reviews or of authors, they are the content.
    largest = size_of(content) * _LARGEST_SHARE_OF_A_NAME
    for elements in by_word.values():
        small = outermost([each for each in elements if size_of(each) <= largest])
        if sum(map(size_of, small)) <= largest:
            yield from small


def _beside_article(content: Element, sizes: dict[Element, _Size]) -> Iterator[Element]:
    """Yield the boxes passed on the way down to the one that has nearly all the paragraphs."""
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
    """Tell whether `sibling` is another part of the same text."""
    if sibling.matches("p, ul, ol, dl, pre, table, blockquote, details, aside, h2, h3, h4"):
        return True
    return (sibling.tag, sibling.attr("class")) == (box.tag, box.attr("class"))


def _is_teasers(box: Element, size: _Size) -> bool:
    """Tell whether a box is cards that lead to other pages."""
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
