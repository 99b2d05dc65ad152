"""Read a heading as an entry, with the paragraph below it as the description."""

from typing import NamedTuple

from crawler.extract.lists.items import ParsedEntry, describe_titled
from crawler.extract.lists.marked_text import first_line, read_lines
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block, after_heading
from crawler.extract.lists.sources import LinkChooser
from crawler.extract.lists.titles import TitleForm, is_only_addresses, split_at_title
from crawler.extract.lists.wording import has_separator, is_field, section_name, tidy

_BEFORE_DESCRIPTION = frozenset({"p", "blockquote", "details", "a", "img", "br"})


class PlainHeading(NamedTuple):
    """A heading with no link, read as the name of what the links below it lead to."""

    entry: ParsedEntry
    links: list[Element]
    # Bullets may as well be a section of official links, and a picture an illustration.
    is_clear: bool


def read_heading(block: Block, chooser: LinkChooser) -> list[ParsedEntry]:
    titled = split_at_title(first_line(block.element))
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


def read_plain_heading(
    heading: Element, below: list[Block], chooser: LinkChooser
) -> PlainHeading | None:
    """The links below must say only where to go, or be pictures."""
    addresses = {
        link: block
        for block in below
        for line in read_lines(block.element, split_at_br=True)
        if is_only_addresses(line)
        for link in line.links
        if link in chooser.anchors
    }
    links = list(addresses) or [block.links[0] for block in below if _is_linked_picture(block)]
    if not links or not (title := section_name(first_line(heading).text)):
        return None
    link, description = chooser.choose(links[0], links), _description_below(heading)
    if link is None or not (addresses or description):
        return None
    is_clear = bool(addresses) and all(block.element.tag == "p" for block in addresses.values())
    return PlainHeading(ParsedEntry(link, title, description), links, is_clear)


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
            is_aside = is_only_addresses(line) or (is_field(line.text) and len(line.text) < 80)
            if not is_aside and (description := tidy(line.text)):
                return description
        element = element.getnext()
    return None


def _is_list_of_links(element: Element | None) -> bool:
    if element is None or element.tag not in ("ul", "ol"):
        return False
    return any(line.links and not is_only_addresses(line) for line in map(first_line, element))
