"""Read a bullet that has no title of a usual form, but stands beside others that have links."""

import re

from crawler.extract.lists.items import ParsedEntry
from crawler.extract.lists.link_labels import is_label
from crawler.extract.lists.marked_text import (
    LINK,
    LINK_END,
    MarkedText,
    first_line,
    image_text,
    link_text,
)
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block
from crawler.extract.lists.sources import LinkChooser
from crawler.extract.lists.titles import TitleForm, split_at_title, split_name
from crawler.extract.lists.wording import (
    describe,
    has_letters,
    has_separator,
    is_decoration,
    plain,
    without_links,
)

_ASIDE = re.compile(
    r"\W*(?:see|also|note|check|please|if|for more|more|thanks|take a look|contact|share|and|we)\b",
    re.IGNORECASE,
)
# A credit, an example or a footnote.
_BEFORE_ASIDE = re.compile(r"\b(?:by|via|thanks to|e\.g|like|such as|see)\W*$|[^ (\[\"“]$", re.I)
_MAX_WORDS_BEFORE_LINK = 14


def read_loose_item(block: Block, chooser: LinkChooser) -> list[ParsedEntry]:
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
    """The link is an emoji, or a logo that opens the item. A later picture is a badge."""
    link = block.links[0]
    is_badge = link.find(".//img") is not None and not _opens(block.element, link)
    if link_text(link) or is_badge or (chosen := chooser.choose(link, block.links)) is None:
        return None
    if not has_separator(line.text) and (titled := split_at_title(line)):
        return ParsedEntry(chosen, titled.title, describe(titled.rest), TitleForm.PLAIN_NAME)
    title = image_text(link)
    return ParsedEntry(chosen, title, describe(line.text), TitleForm.PLAIN_NAME) if title else None


def _opens(item: Element, link: Element) -> bool:
    holder = item[0] if len(item) and item[0].tag == "p" else item
    return len(holder) > 0 and holder[0] is link and is_decoration(holder.text or "")


def _sentence_entry(line: MarkedText, chooser: LinkChooser) -> ParsedEntry | None:
    """As in "Ann's talk on [Growing ferns]" and "Fern on [Twitter]"."""
    before, _, rest = line.text.partition(LINK)
    text, is_closed, rest = rest.partition(LINK_END)
    if not is_closed or (link := line.links[0]) not in chooser.anchors:
        return None
    is_far = before.count(" ") > _MAX_WORDS_BEFORE_LINK or ". " in before or "! " in before
    if is_far or _BEFORE_ASIDE.search(before[-12:]):
        return None
    name, after_name = split_name(line.text)
    if LINK in name and not is_label(text):
        return ParsedEntry(link, text, describe(rest), TitleForm.LATER_LINK)
    # A description's link is the thing's own only if it comes last, and is no other project.
    is_mention = LINK not in name and (chooser.target(link) or has_letters(without_links(rest)))
    if is_mention or not (title := plain(name).rstrip(".")):
        return None
    return ParsedEntry(link, title, describe(after_name), TitleForm.PLAIN_NAME)
