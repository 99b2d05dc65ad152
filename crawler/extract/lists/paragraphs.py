"""Read a free paragraph. Prose holds no entries, unless it is laid out as a list would be."""

from collections.abc import Iterator

from crawler.extract.lists.items import ParsedEntry, describe_titled
from crawler.extract.lists.link_labels import is_label
from crawler.extract.lists.marked_text import LINK, MarkedText, is_one_line_of_prose, read_lines
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block
from crawler.extract.lists.sources import LinkChooser
from crawler.extract.lists.titles import TitledLine, TitleForm, is_only_addresses, split_at_title
from crawler.extract.lists.wording import describe, is_decoration, opens_with_words, tidy

_NEIGHBOURS = 2


def read_paragraph(block: Block, chooser: LinkChooser) -> Iterator[ParsedEntry]:
    if is_one_line_of_prose(block.element):
        return
    lines = list(read_lines(block.element, split_at_br=True))
    for number, line in enumerate(lines):
        titled = split_at_title(line) if line.links or number == 0 else None
        if titled is None:
            continue
        below = lines[number + 1 : number + 4]
        own = titled.link
        if titled.form is TitleForm.OPENING_LINK:
            is_entry = own in chooser.anchors and _is_listed(block, titled)
        else:
            is_entry = bool(block.headings) and _opens_with_emphasis(line, block.element)
            if own is None and below and _is_address(below[-1]):
                own = below[-1].links[0]
        link = chooser.choose(own, line.links) if is_entry else None
        if link is not None:
            description = describe_titled(titled) or _next_description(block.element, below)
            yield ParsedEntry(link, titled.title, description, titled.form)


def _is_listed(block: Block, titled: TitledLine) -> bool:
    """Whether a line that opens with a link is laid out as a bullet, or is one of a series."""
    if opens_with_words(titled.rest):
        return True
    if not block.headings or is_label(titled.title) or titled.rest.startswith("]"):
        return False
    stands_alone = LINK not in titled.rest and is_decoration(titled.rest)
    return stands_alone or _is_in_series(block.element)


def _is_in_series(paragraph: Element) -> bool:
    """Whether the two paragraphs before it, after it or around it open with a link too."""
    count = 0
    for preceding in (True, False):
        for neighbour in paragraph.itersiblings(preceding=preceding):
            if count == _NEIGHBOURS or not _opens_with_link(neighbour):
                break
            count += 1
    return count == _NEIGHBOURS


def _opens_with_link(element: Element) -> bool:
    line = next(read_lines(element), None) if element.tag == "p" else None
    return line is not None and line.text.startswith(LINK)


def _opens_with_emphasis(line: MarkedText, paragraph: Element) -> bool:
    """Whether a name is set in bold, as against a whole sentence or a word such as "Note:"."""
    name = line.first_emphasis
    if name is None or name.tag not in ("strong", "b") or (paragraph.text or "").strip():
        return False
    return name.find(".//a") is None and not (name.text or "").lower().startswith("note")


def _is_address(line: MarkedText) -> bool:
    return is_only_addresses(line) or line.text.startswith(f"{LINK}http")


def _next_description(paragraph: Element, below: list[MarkedText]) -> str | None:
    """The next line, or else the next paragraph, unless it starts another entry."""
    following = paragraph.getnext()
    if not below and following is not None and following.tag in ("p", "blockquote"):
        line = next(read_lines(following), None)
        return None if line is None or line.text.startswith(LINK) else tidy(line.text)
    return describe(below[0].text) if below and not below[0].text.startswith(LINK) else None
