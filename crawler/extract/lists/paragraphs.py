"""Read a free paragraph. Prose holds no entries, unless it is laid out as a list would be."""

import re
from collections.abc import Callable, Iterator

from crawler.extract.lists.items import ParsedEntry, describe_titled
from crawler.extract.lists.link_labels import is_label
from crawler.extract.lists.marked_text import (
    LINK,
    LINK_END,
    MarkedText,
    first_line,
    is_one_line_of_prose,
    read_lines,
)
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block
from crawler.extract.lists.sources import LinkChooser
from crawler.extract.lists.titles import TitledLine, TitleForm, is_only_addresses, split_at_title
from crawler.extract.lists.wording import describe, is_decoration, opens_with_words, tidy

_NEIGHBOURS = 2
# What follows a name, and would not follow the subject of a sentence.
_AFTER_NAME = re.compile(r" by |(?: \([^()]*\))? [A-Z][a-z]* [a-z]")


def read_paragraph(block: Block, chooser: LinkChooser) -> Iterator[ParsedEntry]:
    if is_one_line_of_prose(block.element):
        return
    lines = _lines(block.element)
    for number, line in enumerate(lines):
        titled = split_at_title(line) if line.links or number == 0 else None
        if titled is None:
            continue
        below = lines[number + 1 : number + 4]
        own = titled.link
        if titled.form is TitleForm.OPENING_LINK:
            is_entry = own in chooser.anchors and _is_listed(block, titled, lines, chooser)
        else:
            is_entry = bool(block.headings) and (
                _opens_with_emphasis(line, block.element)
                or (_ends_at_link(line) and _is_in_series(block.element, lines, _ends_at_link))
            )
            if own is None and below and _is_address(below[-1]):
                own = below[-1].links[0]
        link = chooser.choose(own, line.links) if is_entry else None
        if link is not None:
            description = describe_titled(titled) or _next_description(block.element, line, below)
            yield ParsedEntry(link, titled.title, description, titled.form)


def _lines(paragraph: Element) -> list[MarkedText]:
    """Its lines. Those of the source count too if each opens with a link, as in a list."""
    lines = list(read_lines(paragraph, split_at_br=True))
    if len(lines) != 1 or len(lines[0].links) < 2 or not _opens_with_link(lines[0]):
        return lines
    written = list(read_lines(paragraph, split_at_br=True, split_at_newline=True))
    is_row = any(line.text.endswith((",", "|", "·", "•", "&", "/", " -")) for line in written)
    return written if not is_row and all(map(_opens_with_link, written)) else lines


def _is_listed(
    block: Block, titled: TitledLine, lines: list[MarkedText], chooser: LinkChooser
) -> bool:
    """Whether a line that opens with a link is laid out as a bullet, or is one of a series."""
    if opens_with_words(titled.rest):
        return True
    is_url = titled.title.startswith("http")
    if not block.headings or (is_label(titled.title) and not is_url) or titled.rest.startswith("]"):
        return False
    stands_alone = not is_url and LINK not in titled.rest and is_decoration(titled.rest)
    if stands_alone or (_AFTER_NAME.match(titled.rest) and not chooser.is_definition(titled.link)):
        return True
    return _is_in_series(block.element, lines, _opens_with_link)


def _is_in_series(
    paragraph: Element, lines: list[MarkedText], is_alike: Callable[[MarkedText], bool]
) -> bool:
    """Whether its own first lines, or two paragraphs next to it, are laid out in this way too."""
    if len(lines) > _NEIGHBOURS and all(map(is_alike, lines[: _NEIGHBOURS + 1])):
        return True
    count = 0
    for preceding in (True, False):
        for neighbour in paragraph.itersiblings(preceding=preceding):
            if count == _NEIGHBOURS or neighbour.tag != "p" or not is_alike(first_line(neighbour)):
                break
            count += 1
    return count == _NEIGHBOURS


def _opens_with_link(line: MarkedText) -> bool:
    return line.text.startswith(LINK)


def _ends_at_link(line: MarkedText) -> bool:
    """As "Fern: https://…" and "Fern, a wiki [[pdf]]" do, and a sentence does not."""
    return line.text.rstrip(")]").endswith(LINK_END)


def _opens_with_emphasis(line: MarkedText, paragraph: Element) -> bool:
    """Whether a name is set in bold, as against a whole sentence or a word such as "Note:"."""
    name = line.first_emphasis
    if name is None or name.tag not in ("strong", "b") or (paragraph.text or "").strip():
        return False
    return name.find(".//a") is None and not (name.text or "").lower().startswith("note")


def _is_address(line: MarkedText) -> bool:
    return is_only_addresses(line) or line.text.startswith(f"{LINK}http")


def _next_description(paragraph: Element, own: MarkedText, below: list[MarkedText]) -> str | None:
    """The next line, or else the next paragraph, unless it starts another entry."""
    following = paragraph.getnext()
    if not below and following is not None and following.tag in ("p", "blockquote"):
        line = next(read_lines(following), None)
        return None if line is None or _is_alike(own, line) else tidy(line.text)
    return describe(below[0].text) if below and not _is_alike(own, below[0]) else None


def _is_alike(own: MarkedText, line: MarkedText) -> bool:
    is_link_last = not _opens_with_link(own) and _ends_at_link(own)
    return _opens_with_link(line) or (is_link_last and _ends_at_link(line))
