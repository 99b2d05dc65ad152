"""Read a list item, a defined term or a <summary> as an entry."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crawler.extract.lists.anchors import Anchor, LinkChooser
from crawler.extract.lists.lines import (
    LINK,
    LINK_END,
    MarkedText,
    description_after,
    first_line,
    has_letters,
    has_separator,
    image_text,
    is_decoration,
    is_field,
    letters_and_digits,
    link_text,
    plain,
    read_lines,
    tidy_description,
    without_links,
)
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block
from crawler.extract.lists.titles import (
    TitledLine,
    TitleForm,
    closing_label,
    is_bare_url,
    is_label,
    is_only_addresses,
    names_a_part,
    split_at_title,
    split_name,
)

_JOINED_LINK = re.compile(f" ?(?:[,、/&+]|,? ?and) ?{LINK}([^{LINK_END}]*){LINK_END}")


class ParsedEntry(NamedTuple):
    """What a block says of one thing that it lists, before the section is worked out."""

    link: Element
    title: str
    description: str | None
    form: TitleForm = TitleForm.OPENING_LINK
    category: str | None = None


def read_item(block: Block, chooser: LinkChooser) -> list[ParsedEntry]:
    """Return the entries of an item whose first line has a title."""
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
    """Return the description on the title's own line. After a plain name, links alone are none."""
    return description_after(titled.rest, may_be_links=titled.form is not TitleForm.PLAIN_NAME)


def _choose_link(
    block: Block, line: MarkedText, titled: TitledLine, chooser: LinkChooser
) -> Element | None:
    """Return the link that an item stands for, or None if the item is no entry."""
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
    """Yield the item's links, and those of children that hold only its badges or its source."""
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
    """Yield the other entries of a line such as "[read] / [write] - For spreadsheets"."""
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
    """Return a term's definition, or else the item's second paragraph, or else its first child."""
    definition = item.getnext() if item.tag == "dt" else None
    if definition is not None and definition.tag == "dd":
        return tidy_description(first_line(definition).text)
    line = next(lines, None)
    if line is None and len(item) and item[-1].tag == "ul" and len(item[-1]):
        line = first_line(item[-1][0])
        if line.links and (titled := split_at_title(line)) and titled.link is not None:
            return None
    if line is None or is_field(line.text) or is_only_addresses(line):
        return None
    return description_after(line.text)


def _split_title(title: str, anchor: Anchor) -> tuple[str, str | None]:
    """Split "Tides - Hourly sea levels" only if the repository or the site is called Tides."""
    name, _, rest = title.partition(" - ")
    if not rest:
        return title, None
    called = anchor.target or _home_page_host(anchor.url) or ""
    letters = letters_and_digits(name)
    if letters and letters in letters_and_digits(called):
        return name, rest
    return title, None


def _home_page_host(url: str) -> str | None:
    host, _, path = url.partition("//")[2].partition("#")[0].partition("/")
    return None if path else host


# Loose items: bullets with no title of a usual form, beside others that have links

_ASIDE = re.compile(
    r"\W*(?:see|also|note|check|please|if|for more|more|thanks|take a look|contact|share|and|we)\b",
    re.IGNORECASE,
)
# A credit, an example or a footnote.
_BEFORE_ASIDE = re.compile(r"\b(?:by|via|thanks to|e\.g|like|such as|see)\W*$|[^ (\[\"“]$", re.I)
_MAX_WORDS_BEFORE_LINK = 14


def read_loose_item(block: Block, chooser: LinkChooser) -> list[ParsedEntry]:
    """Return the entry of an item that is a short sentence, or whose link is an icon."""
    if block.children or not block.links or not _has_linked_neighbour(block.element):
        return []
    line = first_line(block.element)
    if _ASIDE.match(line.text):
        return []
    entry = _icon_entry(block, line, chooser) or _sentence_entry(line, chooser)
    return [entry] if entry else []


def _has_linked_neighbour(item: Element) -> bool:
    neighbours = (item.getprevious(), item.getnext())
    return any(other is not None and other.find(".//a") is not None for other in neighbours)


def _icon_entry(block: Block, line: MarkedText, chooser: LinkChooser) -> ParsedEntry | None:
    """Read an item whose link is an emoji, or a logo that opens it. A later picture is a badge."""
    link = block.links[0]
    is_badge = link.find(".//img") is not None and not _opens(block.element, link)
    if link_text(link) or is_badge:
        return None
    chosen = chooser.choose(link, block.links)
    if chosen is None:
        return None
    if not has_separator(line.text) and (titled := split_at_title(line)):
        return ParsedEntry(
            chosen, titled.title, description_after(titled.rest), TitleForm.PLAIN_NAME
        )
    title = image_text(link)
    if not title:
        return None
    return ParsedEntry(chosen, title, description_after(line.text), TitleForm.PLAIN_NAME)


def _opens(item: Element, link: Element) -> bool:
    holder = item[0] if len(item) and item[0].tag == "p" else item
    return len(holder) > 0 and holder[0] is link and is_decoration(holder.text or "")


def _sentence_entry(line: MarkedText, chooser: LinkChooser) -> ParsedEntry | None:
    """Read an item such as "Ann's talk on [Growing ferns]" or "Fern on [Twitter]"."""
    before, _, rest = line.text.partition(LINK)
    text, is_closed, rest = rest.partition(LINK_END)
    if not is_closed or line.links[0] not in chooser.anchors:
        return None
    link = line.links[0]
    is_far = before.count(" ") > _MAX_WORDS_BEFORE_LINK or ". " in before or "! " in before
    if is_far or _BEFORE_ASIDE.search(before[-12:]):
        return None
    name, after_name = split_name(line.text)
    if LINK in name and not is_label(text):
        return ParsedEntry(link, text, description_after(rest), TitleForm.LATER_LINK)
    # A description's link is the thing's own only if it comes last, and is no other project.
    is_mention = LINK not in name and (chooser.target(link) or has_letters(without_links(rest)))
    title = plain(name).rstrip(".")
    if is_mention or not title:
        return None
    return ParsedEntry(link, title, description_after(after_name), TitleForm.PLAIN_NAME)
