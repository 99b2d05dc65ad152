"""Flatten an element to lines of text in which links and code spans are still marked."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from lxml import etree

from crawler.extract.lists.markup import HEADINGS, Element, text_of
from crawler.text import clean

# Lone surrogates, because no parsed text can hold one.
LINK, LINK_END, CODE, CODE_END = "\ud800", "\ud801", "\ud802", "\ud803"

# Rows repeat their section and the work on a line is not all linear, so both are bounded.
MAX_TITLE_CHARS = 300
MAX_LINE_CHARS = 2_000

_BREAKS = frozenset({"p", "div", "blockquote", "hr"})
_NESTED = frozenset(
    {"ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "details", "pre", "svg", *HEADINGS}
)
_LINE_ENDS = _BREAKS | _NESTED | {"br"}
_EMPHASIS = frozenset({"strong", "b", "em", "i"})
_WORD = re.compile("[A-Za-z]{2}")
_STAR = r"(?:[⭐★☆✭🌟]\ufe0f?|:star2?:)"
_COUNT = rf"{CODE}? ?\d[\d.,]*[kKM]?\+?(?: stars?)?{CODE_END}?"
_STAR_COUNT = re.compile(
    rf"{_STAR} ?(?:{_COUNT}(?![\w.,])(?: / )?|[a-z ]{{1,20}} / )"
    rf"|(?<![\w.,])(?:{_COUNT}{_STAR}|(?<=[(\[]){_COUNT} {_STAR})(?! ?{CODE}?\d)"
)
_ANY_STAR = re.compile(_STAR)
# GitHub turns :shortcodes: into emoji and other renderers don't, so both kinds go.
_ORNAMENT = re.compile(
    r"(?<![A-Za-z0-9:])(?::(?:[0-9_+-]*[a-z][a-z0-9_+-]*|[+-]1|100):)+(?![A-Za-z0-9])"
    r"|[\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u231a\u231b\u23e9-\u23fa\u203c\u2049"
    r"\u2139\u25b6\u25c0\u3164][\ufe0f\u200d\U000e0020-\U000e007f]*|.\ufe0f\u20e3?"
)
# Every ornament has one of these, and they are far quicker to look for.
_SHORTCODE = re.compile(r":[\w+-]+:")
_SYMBOL = re.compile(r"[\u203c-\u2bff\u3164\ufe0f\U0001f000-\U0001faff]")


class MarkedText(NamedTuple):
    """One line of a README's text, with marks around its links and code spans."""

    text: str
    links: list[Element]  # one for each LINK mark; links without text have none
    first_emphasis: Element | None = None


def _without_ornaments(text: str) -> str:
    """The text without emoji or star counts, on one line if it had any."""
    if (":" in text and _SHORTCODE.search(text)) or (not text.isascii() and _SYMBOL.search(text)):
        if _ANY_STAR.search(text):
            text = _STAR_COUNT.sub(" ", text)
        return " ".join(_ORNAMENT.sub(" ", text).split())
    return text


def link_text(link: Element) -> str:
    text = clean(_without_ornaments(text_of(link).strip()[:MAX_LINE_CHARS]))
    return text[:MAX_TITLE_CHARS].rstrip()


def image_text(link: Element) -> str:
    """The alternative text of the picture that a link shows."""
    image = link.find(".//img")
    return "" if image is None else clean(image.get("alt", "")[:MAX_TITLE_CHARS])


def read_lines(
    element: Element, *, split_at_br: bool = False, split_at_newline: bool = False
) -> Iterator[MarkedText]:
    """The element's own paragraphs that have text. Lists, tables and code blocks are left out."""
    if len(element) == 0:
        yield from _line([element.text or ""], [], None)
        return
    if len(element) == 1 and (link := element[0]).tag == "a" and link.get("href") is not None:
        # Most entries are this simple, and starting a walk costs more than reading them.
        text = link_text(link)
        marked = [element.text or "", text and LINK + text + LINK_END, link.tail or ""]
        yield from _line(marked, [link] if text else [], None)
        return
    pieces: list[str] = []
    links: list[Element] = []
    emphasis = None
    walk: Any = etree.iterwalk(element, events=("start", "end", "comment"))
    for event, node in walk:
        tag = node.tag
        if node is element:
            pieces.append((node.text or "") if event == "start" else "")
            continue
        if tag in _BREAKS or tag in _NESTED or (split_at_br and tag == "br"):
            yield from _line(pieces, links, emphasis)
            pieces, links, emphasis = [], [], None
        if event != "start":
            pieces.append(CODE_END if tag == "code" else "")
            *ended, rest = (node.tail or "").split("\n") if split_at_newline else [node.tail or ""]
            for text in ended:
                yield from _line([*pieces, text], links, emphasis)
                pieces, links, emphasis = [], [], None
            pieces.append(rest)
        elif tag in _NESTED or (tag == "span" and node.get("class") == "tag"):  # Org's :TAGS:
            walk.skip_subtree()
        elif tag == "a" and node.get("href") is not None:
            walk.skip_subtree()
            if text := link_text(node):
                pieces += (LINK, text, LINK_END)
                links.append(node)
        else:
            if emphasis is None and tag in _EMPHASIS:
                emphasis = node
            pieces += (CODE if tag == "code" else " " if tag == "br" else "", node.text or "")
    yield from _line(pieces, links, emphasis)


def is_one_line_of_prose(element: Element) -> bool:
    """Whether it opens with a word, ends after its markup and has no break. Quick to tell."""
    if len(element) and not (element[-1].tail or "").strip(" \n)]"):
        return False
    return bool(_WORD.match(element.text or "")) and not any(
        node.tag in _LINE_ENDS for node in element.iterdescendants()
    )


def first_line(element: Element) -> MarkedText:
    return next(read_lines(element), MarkedText("", []))


def _line(
    pieces: list[str], links: list[Element], emphasis: Element | None
) -> Iterator[MarkedText]:
    text = _without_ornaments(" ".join("".join(pieces).split())[:MAX_LINE_CHARS].rstrip())
    if CODE in text:
        text = text.replace(CODE + CODE_END, "").replace(f"{CODE} {CODE_END}", "").strip()
    if text:
        yield MarkedText(text, links, emphasis)
