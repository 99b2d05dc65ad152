"""Read a list item, a defined term or a <summary> as an entry."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crawler.extract.lists.anchors import Anchor
from crawler.extract.lists.link_labels import is_label, names_a_part
from crawler.extract.lists.marked_text import (
    LINK,
    LINK_END,
    MarkedText,
    first_line,
    link_text,
    read_lines,
)
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block
from crawler.extract.lists.sources import LinkChooser
from crawler.extract.lists.titles import (
    TitledLine,
    TitleForm,
    closing_label,
    is_bare_url,
    is_only_addresses,
    split_at_title,
)
from crawler.extract.lists.wording import describe, has_separator, is_field, squeezed, tidy

_JOINED_LINK = re.compile(f" ?(?:[,、/&+]|,? ?and) ?{LINK}([^{LINK_END}]*){LINK_END}")


class ParsedEntry(NamedTuple):
    """What a block says of one thing that it lists, before the section is worked out."""

    link: Element
    title: str
    description: str | None
    form: TitleForm = TitleForm.OPENING_LINK
    category: str | None = None


def read_item(block: Block, chooser: LinkChooser) -> list[ParsedEntry]:
    summary = block.element.find("summary") if block.element.tag == "details" else None
    lines = read_lines(block.element if summary is None else summary)
    line = next(lines, None)
    titled = line and split_at_title(line)
    if not line or not titled:
        return []
    link = _choose_link(block, line, titled, chooser)
    if link is None:
        return []
    title = titled.title
    description = describe_titled(titled) or _later_description(block.element, lines)
    if description is None:
        title, description = _split_title(title, chooser.anchors[link])
    entry = ParsedEntry(link, title, description, titled.form)
    return [entry, *_joined_entries(line, titled, description, chooser)]


def describe_titled(titled: TitledLine) -> str | None:
    """The description on the title's own line. After a plain name, links alone are none."""
    return describe(titled.rest, may_be_links=titled.form is not TitleForm.PLAIN_NAME)


def _choose_link(
    block: Block, line: MarkedText, titled: TitledLine, chooser: LinkChooser
) -> Element | None:
    own = titled.link
    if titled.form is TitleForm.PLAIN_NAME:
        below = [first_line(child.element) for child in block.children]
        if own is None and len(below) == 1 and is_bare_url(below[0]):
            own = below[0].links[0]
        elif any(child.links and not is_only_addresses(child) for child in below):
            if not describe_titled(titled):
                return None  # A label over other entries.
        elif own is None:
            later = (closing_label(each) for each in read_lines(block.element))
            addresses = (child.links[0] for child in below if is_only_addresses(child))
            own = next((link for link in (*later, *addresses) if link is not None), None)
    elif own not in chooser.anchors:
        # The title leads to the list's own copy or notes, and a label to the thing itself.
        labels = (link for link in line.links if names_a_part(link_text(link)))
        own = next((link for link in labels if link in chooser.anchors), None)
        if own is None:
            return None
    return chooser.choose(own, _own_links(block, chooser), line)


def _own_links(block: Block, chooser: LinkChooser) -> Iterator[Element]:
    """The item's links, and those of the children that hold only its badges or its source."""
    yield from block.links
    for child in block.children:
        line = first_line(child.element)
        if not line.links or chooser.is_source_link(line.links[0]) or _is_source_field(line):
            yield from child.links


def _is_source_field(line: MarkedText) -> bool:
    return is_field(line.text) and is_only_addresses(line)


def _joined_entries(
    line: MarkedText, titled: TitledLine, description: str | None, chooser: LinkChooser
) -> Iterator[ParsedEntry]:
    """As in "[read] / [write] - For spreadsheets"."""
    if len(line.links) < 2 or titled.link is not line.links[0] or not has_separator(titled.rest):
        return
    position = 0
    for link in line.links[1:]:
        joined = _JOINED_LINK.match(titled.rest, position)
        if not joined:
            return
        position = joined.end()
        if chooser.target(link) and not is_label(joined[1]):
            yield ParsedEntry(link, joined[1], description)


def _later_description(item: Element, lines: Iterator[MarkedText]) -> str | None:
    """A term's definition, or else the item's second paragraph, or else its first child."""
    definition = item.getnext() if item.tag == "dt" else None
    if definition is not None and definition.tag == "dd":
        return tidy(first_line(definition).text)
    line = next(lines, None)
    if line is None and len(item) and item[-1].tag == "ul" and len(item[-1]):
        line = first_line(item[-1][0])
        if line.links and (titled := split_at_title(line)) and titled.link is not None:
            return None
    if line is None or is_field(line.text) or is_only_addresses(line):
        return None
    return describe(line.text)


def _split_title(title: str, anchor: Anchor) -> tuple[str, str | None]:
    """Split "Tides - Hourly sea levels" only if the repository or the site is called Tides."""
    name, _, rest = title.partition(" - ")
    if rest and (called := anchor.target or _home_page_host(anchor.url)):
        letters, called = squeezed(name), squeezed(called)
        if letters and letters in called:
            return name, rest
    return title, None


def _home_page_host(url: str) -> str | None:
    host, _, path = url.partition("//")[2].partition("#")[0].partition("/")
    return None if path else host
