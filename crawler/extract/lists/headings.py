"""Read a heading as an entry, with the paragraph below it as the description."""

from typing import NamedTuple

from crawler.extract.lists.items import ParsedEntry, describe_titled
from crawler.extract.lists.marked_text import (
    LINK,
    LINK_END,
    MarkedText,
    first_line,
    link_text,
    read_lines,
)
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block, after_heading
from crawler.extract.lists.sources import LinkChooser
from crawler.extract.lists.titles import (
    TitledLine,
    TitleForm,
    closing_label,
    is_bare_url,
    is_only_addresses,
    split_at_title,
)
from crawler.extract.lists.wording import has_separator, is_field, section_name, tidy

_BEFORE_DESCRIPTION = frozenset({"p", "blockquote", "details", "a", "img", "br"})


class PlainHeading(NamedTuple):
    """A heading with no link, read as the name of what the links below it lead to."""

    entry: ParsedEntry
    links: list[Element]
    # Bullets may as well be a section of official links, and a picture an illustration.
    is_clear: bool


def read_heading(block: Block, chooser: LinkChooser) -> list[ParsedEntry]:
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
    """As in "Draw diagrams with [fern]"."""
    if line.text.endswith(LINK_END) and chooser.target(link := line.links[-1]):
        return TitledLine(TitleForm.LATER_LINK, link_text(link), "", link)
    return None


def read_plain_heading(
    heading: Element, below: list[Block], chooser: LinkChooser
) -> PlainHeading | None:
    """The links below must say only where to go, be pictures, or repeat the heading."""
    addresses = {
        link: block
        for block in below
        for line in read_lines(block.element, split_at_br=True)
        if is_only_addresses(line) or (len(below) == 1 and is_bare_url(line))
        for link in line.links
        if link in chooser.anchors
    }
    if not (title := section_name(first_line(heading).text)):
        return None
    links = (
        list(addresses)
        or [block.links[0] for block in below if _is_linked_picture(block)]
        or [link for block in below[:1] if (link := _link_in_prose(block, title)) is not None]
    )
    if not links:
        return None
    link, description = chooser.choose(links[0], links), _description_below(heading)
    if link is None or not (addresses or (description and not chooser.is_definition(link))):
        return None
    if addresses:
        is_clear = all(block.element.tag == "p" for block in addresses.values())
    else:
        is_clear = _repeats(link, title) and first_line(below[0].element).text.startswith(LINK)
    return PlainHeading(ParsedEntry(link, title, description), links, is_clear)


def _link_in_prose(block: Block, title: str) -> Element | None:
    """A paragraph's link that repeats the heading, or else its closing label."""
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
    """The first paragraph or quotation with words, before anything else but images and fields."""
    element = after_heading(heading)
    while element is not None and element.tag in _BEFORE_DESCRIPTION:
        lines = read_lines(element)
        if element.find("summary") is not None:
            next(lines, None)
        for line in lines:
            is_field_line = is_field(line.text) and len(line.text) < 80
            is_aside = is_field_line or is_only_addresses(line) or is_bare_url(line)
            if not is_aside and (description := tidy(line.text)):
                return description
        element = element.getnext()
    return None


def _is_list_of_links(element: Element | None) -> bool:
    if element is None or element.tag not in ("ul", "ol"):
        return False
    lines = (line for line in map(first_line, element) if not is_only_addresses(line))
    return any(titled and titled.link is not None for titled in map(split_at_title, lines))
