"""Flatten an element to lines of text in which links and code are marked, and tidy that text."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from lxml import etree

from crawler.extract.lists.markup import HEADINGS, Element, text_of
from crawler.text import clean

# Lone surrogates, because no parsed text can hold one.
LINK = "\ud800"
LINK_END = "\ud801"
CODE = "\ud802"
CODE_END = "\ud803"

# Rows repeat their section and the work on a line is not all linear, so both are bounded.
MAX_TITLE_CHARS = 300
MAX_LINE_CHARS = 2_000

_NESTED = frozenset(
    {"ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "details", "pre", "svg", *HEADINGS}
)
_BLOCKS = _NESTED | {"p", "div", "blockquote", "hr"}
_EMPHASIS = frozenset({"strong", "b", "em", "i"})
_OPENING_TEXT = {"code": CODE, "br": " "}
_WORD = re.compile("[A-Za-z]{2}")
_STAR = r"(?:[⭐★☆✭🌟]\ufe0f?|:star2?:)"
_COUNT = rf"{CODE}? ?\d[\d.,]*[kKM]?\+?(?: stars?)?{CODE_END}?"
_STAR_COUNT = re.compile(
    rf"{_STAR} ?(?:{_COUNT}(?![\w.,])(?: / )?|[a-z ]{{1,20}} / )"
    rf"|(?<![\w.,])(?:{_COUNT}{_STAR}|(?<=[(\[]){_COUNT} {_STAR})(?! ?{CODE}?\d)"
)
_ANY_STAR = re.compile(_STAR)
# GitHub turns :shortcodes: into emoji and other renderers don't, so both kinds go.
_EMOJI = re.compile(
    r"(?<![A-Za-z0-9:])(?::(?:[0-9_+-]*[a-z][a-z0-9_+-]*|[+-]1|100):)+(?![A-Za-z0-9])"
    r"|[\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u231a\u231b\u23e9-\u23fa\u203c\u2049"
    r"\u2139\u25b6\u25c0\u3164][\ufe0f\u200d\U000e0020-\U000e007f]*|.\ufe0f\u20e3?"
)
# Every emoji has one of these, and they are far quicker to look for.
_SHORTCODE = re.compile(r":[\w+-]+:")
_SYMBOL = re.compile(r"[\u203c-\u2bff\u3164\ufe0f\U0001f000-\U0001faff]")


class MarkedText(NamedTuple):
    """One line of a README's text, with marks around its links and code spans."""

    text: str
    links: list[Element]  # one for each LINK mark; links without text have none
    first_emphasis: Element | None = None


def _without_emoji(text: str) -> str:
    """Remove emoji and star counts from text."""
    if (":" in text and _SHORTCODE.search(text)) or (not text.isascii() and _SYMBOL.search(text)):
        if _ANY_STAR.search(text):
            text = _STAR_COUNT.sub(" ", text)
        return " ".join(_EMOJI.sub(" ", text).split())
    return text


def link_text(link: Element) -> str:
    text = clean(_without_emoji(text_of(link).strip()[:MAX_LINE_CHARS]))
    return text[:MAX_TITLE_CHARS].rstrip()


def image_text(link: Element) -> str:
    """Return the alternative text of the picture that a link shows."""
    image = link.find(".//img")
    return "" if image is None else clean(image.get("alt", "")[:MAX_TITLE_CHARS])


def read_lines(
    element: Element, *, split_at_br: bool = False, split_at_newline: bool = False
) -> Iterator[MarkedText]:
    """Yield the element's own paragraphs that have text, less its lists, tables and code blocks."""
    if len(element) == 0:
        yield from _line([element.text or ""], [], None)
        return
    link = element[0]
    if len(element) == 1 and link.tag == "a" and link.get("href") is not None:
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
            if event == "start":
                pieces.append(node.text or "")
            continue
        if tag in _BLOCKS or (split_at_br and tag == "br"):
            yield from _line(pieces, links, emphasis)
            pieces = []
            links = []
            emphasis = None
        if event != "start":
            if tag == "code":
                pieces.append(CODE_END)
            tail = node.tail or ""
            *ended, rest = tail.split("\n") if split_at_newline else [tail]
            for text in ended:
                yield from _line([*pieces, text], links, emphasis)
                pieces = []
                links = []
                emphasis = None
            pieces.append(rest)
        elif tag in _NESTED or _is_badge(node):
            walk.skip_subtree()
        elif tag == "a" and node.get("href") is not None:
            walk.skip_subtree()
            if text := link_text(node):
                pieces += (LINK, text, LINK_END)
                links.append(node)
        else:
            if emphasis is None and tag in _EMPHASIS:
                emphasis = node
            pieces += (_OPENING_TEXT.get(tag, ""), node.text or "")
    yield from _line(pieces, links, emphasis)


def _is_badge(element: Element) -> bool:
    """Return whether an element is a badge: one of Org's :TAGS:, or a <kbd> outside a sentence."""
    if element.tag == "span":
        return element.get("class") == "tag"
    previous = element.getprevious() if element.tag == "kbd" else None
    if previous is None or (previous.tail or "").strip():
        return False
    return not has_letters(element.tail or "")


def is_one_line_of_prose(element: Element) -> bool:
    """Return whether it opens with a word, ends in plain text and has no line break."""
    if len(element) and not (element[-1].tail or "").strip(" \n)]"):
        return False
    line_ends = element.iterdescendants("br", *_BLOCKS)
    return bool(_WORD.match(element.text or "")) and next(line_ends, None) is None


def first_line(element: Element) -> MarkedText:
    return next(read_lines(element), MarkedText("", []))


def _line(
    pieces: list[str], links: list[Element], emphasis: Element | None
) -> Iterator[MarkedText]:
    text = _without_emoji(" ".join("".join(pieces).split())[:MAX_LINE_CHARS].rstrip())
    if CODE in text:
        text = text.replace(CODE + CODE_END, "").replace(f"{CODE} {CODE_END}", "").strip()
    if text:
        yield MarkedText(text, links, emphasis)


# Cutting descriptions and section names out of marked text

_A_LINK = f"{LINK}[^{LINK_END}]*{LINK_END}"
_BRACKETED = r"\([^()]*\)|\[[^\[\]]*\]|（[^（）]*）|【[^【】]*】"
_SEPARATOR = r"(?:-+>|[-–—―−]+(?!\w)|-(?=[^\W\d])|[–—―]+|::?|[：|·•→»]|=>|[*~](?= \w))"

_LINKS = re.compile(_A_LINK)
_BRACKETS = re.compile(_BRACKETED)
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_LETTER = re.compile(r"[^\W\d_]")
_MARKS = re.compile(f"[{LINK}-{CODE_END}]")
# Between a title and its separator there may be tags, counts and more links.
_AFTER_TITLE = re.compile(
    rf"(?:[\s,、/&+)\]】）{CODE_END}]|\*(?! \w)|and (?={LINK})|{_BRACKETED}|{_A_LINK}"
    rf"|{CODE}[^{CODE_END}]*{CODE_END})*+{_SEPARATOR}"
)
# As in "Title - [demo] - Description", or where an icon stood between the two.
_SECOND_SEPARATOR = re.compile(rf"(?:[ ,/]*{_A_LINK})* ?(?<!\S)[-–—] ")
_TAGS_BEFORE_SENTENCE = re.compile(rf"\.?(?: {CODE}?(?:{_BRACKETED}){CODE_END}?)++ (?=[A-Z])")
_FIELD = re.compile(r"\w+(?: \w+)?[:：]")
_OPENERS = {")": "(", "]": "[", "）": "（", "】": "【", LINK_END: LINK, CODE_END: CODE}
_SENTENCE_END = re.compile(r"(?:(?<!e\.g)(?<!i\.e)(?<!\bvs)[.!?。！？…|·•]|\s[-–—])$")
_GAP_BEFORE_STOP = re.compile(r" (?=[.,](?: |$))| ?(?:\( ?\)|\[ ?\])(?<!\w\(\))(?<!\w\[\])")
_MAY_HAVE_GAP = re.compile(r"[.,)\]](?<=[ (\[].)")  # Far quicker to look for.
_ENTRY_COUNT = re.compile(r" \(\d{1,3}\)$")
_BACK_LINK = re.compile(
    rf"[(\[]?{LINK}\W{{0,4}}(?:back|(?:back to |go to )?(?:top|toc|index|(?:table of )?contents))?"
    rf"\W{{0,4}}{LINK_END}[)\]]?",
    re.IGNORECASE,
)
_ARROWS = "↑⇈⇧▲△^"


def plain(text: str) -> str:
    """Return marked text without its marks."""
    return clean(text if text.isascii() else _MARKS.sub("", text))


def letters_and_digits(text: str) -> str:
    """Return only the letters and digits, in lower case, for comparing names."""
    return _NOT_ALPHANUMERIC.sub("", text).lower()


def has_letters(text: str) -> bool:
    return bool(_LETTER.search(text))


def is_decoration(text: str) -> bool:
    """Return whether text is only icons, counts and bracketed tags."""
    return not text or not has_letters(_BRACKETS.sub("", text))


def without_links(text: str) -> str:
    return _LINKS.sub("", text)


def is_field(text: str) -> bool:
    """Return whether text is a field, such as "Languages: Swift"."""
    return bool(_FIELD.match(text))


def has_separator(after_title: str) -> bool:
    return bool(_AFTER_TITLE.match(after_title))


def opens_with_words(after_title: str) -> bool:
    """Return whether a separator and then plain words follow, unlike in a row of links."""
    separator = _AFTER_TITLE.match(after_title)
    return bool(separator and _LETTER.search(after_title[separator.end() :].partition(LINK)[0]))


def description_after(after_title: str, *, may_be_links: bool = True) -> str | None:
    """Return the description in the text that follows a title."""
    if separator := _AFTER_TITLE.match(after_title):
        after_title = after_title[separator.end() :]
        if second := _SECOND_SEPARATOR.match(after_title):
            after_title = after_title[second.end() :]
    elif tags := _TAGS_BEFORE_SENTENCE.match(after_title):
        after_title = after_title[tags.end() :]
    if not may_be_links and not has_letters(without_links(after_title).replace(" and ", "")):
        return None
    return tidy_description(after_title.removeprefix(CODE_END).lstrip(",，;。 ").removeprefix(". "))


def tidy_description(text: str) -> str | None:
    """Return a description without its trailing links and tags, or None if no words are left."""
    text = plain(_without_trailer(text))
    if _MAY_HAVE_GAP.search(text):
        text = _GAP_BEFORE_STOP.sub("", text).lstrip()
    text = text.rstrip(" -–—|·•,")
    return text if _LETTER.search(text) else None


def section_name(text: str) -> str:
    """Return a heading's or a label's text as the name of a section."""
    trimmed = _BACK_LINK.sub("", text) if LINK in text else text
    name = plain(_without_trailer(trimmed)) or plain(text)
    # A count changes with every new entry, and would make all the section's rows look new.
    return _ENTRY_COUNT.sub("", name)[:MAX_TITLE_CHARS].strip(" |:：-–—" + _ARROWS)


def _without_trailer(text: str) -> str:
    """Drop closing link groups, and links and code tags that come after the last sentence."""
    rest = text.rstrip()
    keep = rest
    if rest.removesuffix(".")[-1:] not in _OPENERS:
        return keep
    has_lost_stop = False
    while True:
        if rest.endswith((").", "].")) and _is_link_group(rest[_last_token(rest[:-1]) : -1]):
            rest = rest[:-1]
            has_lost_stop = True
        elif rest.endswith(LINK_END + ".") and rest[: rest.rfind(LINK)].endswith(". "):
            rest = rest[:-1]
        start = _last_token(rest)
        token = rest[start:]
        before = rest[:start].rstrip()
        if _is_link_group(token):
            keep = before
        elif not token.startswith((LINK, CODE)):
            break
        elif _SENTENCE_END.search(before[-5:]) or (token[0] == LINK and before.endswith("]")):
            keep = before
        rest = before.rstrip(" ,/|·•")
    return keep + "." if has_lost_stop and not keep.endswith((".", "!", "?")) else keep


def _last_token(text: str) -> int:
    """Return where the closing link, code span or bracket starts, or else the text's length."""
    opener = _OPENERS.get(text[-1:])
    if opener is None:
        return len(text)
    start = text.rfind(opener)
    if text.count(text[-1], start) == 2:  # One bracket within another.
        start = text.rfind(opener, 0, max(start, 0))
    return start if start >= 0 else len(text)


def _is_link_group(token: str) -> bool:
    if token.startswith(LINK):
        return token[1] in "[(" and token[-2] in "])"
    return LINK in token and not has_letters(without_links(token))
