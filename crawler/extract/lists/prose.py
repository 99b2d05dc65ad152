"""Read a free paragraph or a heading as an entry, where it is laid out as one."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from crawler.extract.lists.anchors import LinkChooser
from crawler.extract.lists.items import ParsedEntry, describe_titled
from crawler.extract.lists.lines import (
    LINK,
    LINK_END,
    MarkedText,
    description_after,
    first_line,
    has_separator,
    is_decoration,
    is_field,
    is_one_line_of_prose,
    link_text,
    opens_with_words,
    read_lines,
    section_name,
    tidy_description,
)
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block, after_heading
from crawler.extract.lists.titles import (
    TitledLine,
    TitleForm,
    closing_label,
    is_bare_url,
    is_label,
    is_only_addresses,
    split_at_title,
)

# Paragraphs

_NEIGHBOURS = 2
# What follows a name, and would not follow the subject of a sentence.
_AFTER_NAME = re.compile(r" by |(?: \([^()]*\))? [A-Z][a-z]* [a-z]")


def read_paragraph(block: Block, chooser: LinkChooser) -> Iterator[ParsedEntry]:
    """Yield a paragraph's entries. Prose has none, unless it is laid out as a list would be."""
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
    """Return a paragraph's lines. Those of the source count too if each opens with a link."""
    lines = list(read_lines(paragraph, split_at_br=True))
    if len(lines) != 1 or len(lines[0].links) < 2 or not _opens_with_link(lines[0]):
        return lines
    written = list(read_lines(paragraph, split_at_br=True, split_at_newline=True))
    is_row = any(line.text.endswith((",", "|", "·", "•", "&", "/", " -")) for line in written)
    return written if not is_row and all(map(_opens_with_link, written)) else lines


def _is_listed(
    block: Block, titled: TitledLine, lines: list[MarkedText], chooser: LinkChooser
) -> bool:
    """Return whether a line that opens with a link is laid out as a bullet, or is in a series."""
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
    """Return whether a paragraph's first lines, or two paragraphs next to it, look alike."""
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
    """Return whether a line ends as "Fern: URL" or "Fern, a wiki [[pdf]]" does."""
    return line.text.rstrip(")]").endswith(LINK_END)


def _opens_with_emphasis(line: MarkedText, paragraph: Element) -> bool:
    """Return whether a line opens with a bold name, and not a word such as "Note:"."""
    name = line.first_emphasis
    if name is None or name.tag not in ("strong", "b") or (paragraph.text or "").strip():
        return False
    return name.find(".//a") is None and not (name.text or "").lower().startswith("note")


def _is_address(line: MarkedText) -> bool:
    return is_only_addresses(line) or line.text.startswith(f"{LINK}http")


def _next_description(paragraph: Element, own: MarkedText, below: list[MarkedText]) -> str | None:
    """Return the next line, or else the next paragraph, unless it starts another entry."""
    following = paragraph.getnext()
    if not below and following is not None and following.tag in ("p", "blockquote"):
        line = next(read_lines(following), None)
        return None if line is None or _is_alike(own, line) else tidy_description(line.text)
    return description_after(below[0].text) if below and not _is_alike(own, below[0]) else None


def _is_alike(own: MarkedText, line: MarkedText) -> bool:
    is_link_last = not _opens_with_link(own) and _ends_at_link(own)
    return _opens_with_link(line) or (is_link_last and _ends_at_link(line))


# Headings

_BEFORE_DESCRIPTION = frozenset({"p", "blockquote", "details", "a", "img", "br"})


class PlainHeading(NamedTuple):
    """A heading with no link, read as the name of what the links below it lead to."""

    entry: ParsedEntry
    links: list[Element]
    # Bullets may as well be a section of official links, and a picture an illustration.
    is_clear: bool


def read_heading(block: Block, chooser: LinkChooser) -> list[ParsedEntry]:
    """Read a heading that has a link, with the paragraph below it as the description."""
    line = first_line(block.element)
    titled = split_at_title(line)
    if titled is None or titled.link is None:
        titled = _closing_repository(line, chooser)
    if titled is None or titled.link not in chooser.anchors:
        return []
    link = chooser.choose(titled.link, block.links)
    following = after_heading(block.element)
    # A heading that stands over a list only names its section, unless it is a repository's link.
    is_project = titled.form is TitleForm.OPENING_LINK and chooser.target(link)
    if link is None or (not is_project and _is_list_of_links(following)):
        return []
    description = describe_titled(titled) if has_separator(titled.rest) else None
    description = description or _description_below(block.element)
    if titled.form is not TitleForm.OPENING_LINK and description is None:
        return []
    return [ParsedEntry(link, titled.title, description, titled.form)]


def _closing_repository(line: MarkedText, chooser: LinkChooser) -> TitledLine | None:
    """Take a repository's link at the end for the title, as in "Draw diagrams with [fern]"."""
    if not line.text.endswith(LINK_END) or not chooser.target(line.links[-1]):
        return None
    link = line.links[-1]
    return TitledLine(TitleForm.LATER_LINK, link_text(link), "", link)


def read_plain_heading(
    heading: Element, below: list[Block], chooser: LinkChooser
) -> PlainHeading | None:
    """Read a heading that has no link as the name of what the blocks below it link to.

    Their links must say only where to go, be pictures, or repeat the heading.
    """
    addresses = {
        link: block
        for block in below
        for line in read_lines(block.element, split_at_br=True)
        if is_only_addresses(line) or (len(below) == 1 and is_bare_url(line))
        for link in line.links
        if link in chooser.anchors
    }
    title = section_name(first_line(heading).text)
    if not title:
        return None
    links = list(addresses) or [block.links[0] for block in below if _is_linked_picture(block)]
    if not links:
        in_prose = _link_in_prose(below[0], title)
        if in_prose is None:
            return None
        links = [in_prose]
    link = chooser.choose(links[0], links)
    description = _description_below(heading)
    if link is None or not (addresses or (description and not chooser.is_definition(link))):
        return None
    if addresses:
        is_clear = all(block.element.tag == "p" for block in addresses.values())
    else:
        is_clear = _repeats(link, title) and first_line(below[0].element).text.startswith(LINK)
    return PlainHeading(ParsedEntry(link, title, description), links, is_clear)


def _link_in_prose(block: Block, title: str) -> Element | None:
    """Return a paragraph's link that repeats the heading, or else its closing label."""
    if block.element.tag != "p":
        return None
    line = first_line(block.element)
    if line.links and _repeats(line.links[0], title):
        return line.links[0]
    return closing_label(line)


def _repeats(link: Element, title: str) -> bool:
    return link_text(link).lower() == title.lower()


def _is_linked_picture(block: Block) -> bool:
    return block.element.tag == "p" and len(block.links) == 1 and not first_line(block.element).text


def _description_below(heading: Element) -> str | None:
    """Return the first paragraph or quotation with words, skipping only images and fields."""
    element = after_heading(heading)
    while element is not None and element.tag in _BEFORE_DESCRIPTION:
        lines = read_lines(element)
        if element.find("summary") is not None:
            next(lines, None)
        for line in lines:
            is_field_line = is_field(line.text) and len(line.text) < 80
            is_aside = is_field_line or is_only_addresses(line) or is_bare_url(line)
            if not is_aside and (description := tidy_description(line.text)):
                return description
        element = element.getnext()
    return None


def _is_list_of_links(element: Element | None) -> bool:
    if element is None or element.tag not in ("ul", "ol"):
        return False
    lines = (line for line in map(first_line, element) if not is_only_addresses(line))
    return any(titled and titled.link is not None for titled in map(split_at_title, lines))
