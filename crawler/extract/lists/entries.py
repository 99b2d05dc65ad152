"""Decide whether a block is an entry, and which link, title and description are its own."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from crawler.extract.lists.anchors import Anchor
from crawler.extract.lists.lines import (
    LINK,
    LINK_END,
    Line,
    first_line,
    is_one_line_of_prose,
    link_text,
    read_lines,
)
from crawler.extract.lists.markup import HEADINGS, Element
from crawler.extract.lists.outline import Block, after_heading
from crawler.extract.lists.wording import (
    describe,
    has_separator,
    is_decoration,
    means_source,
    opens_with_words,
    plain,
    split_name,
    split_title,
    tidy,
)

_MAX_NAME_CHARS = 60
_SHORT_PREFIX = re.compile(r"(?:\S+ ){0,2}\S+(?::|：| [-–—]) ?")
_JOINED_LINK = re.compile(f" ?(?:[,、/&+]|,? ?and) ?{LINK}([^{LINK_END}]*){LINK_END}")
_FIELD = re.compile(r"\w+(?: \w+)?[:：]")
_AWESOME_BADGE = re.compile(r"awesome\.re/badge|sindresorhus/awesome/.{0,80}badge")


class Entry(NamedTuple):
    link: Element
    title: str
    description: str | None
    category: str | None = None


class Lead(NamedTuple):
    """The link that a line starts with."""

    link: Element
    title: str
    rest: str


def find_lead(line: Line) -> Lead | None:
    before, _, rest = line.text.partition(LINK)
    title, closed, rest = rest.partition(LINK_END)
    if not closed:
        return None
    if is_decoration(before) or (
        _SHORT_PREFIX.fullmatch(before) and has_separator(rest) and not _is_nameless(title)
    ):
        return Lead(line.links[0], title, rest)
    return None


def is_awesome_badge(image: Element) -> bool:
    """The badge that lists wear; not "Mentioned in Awesome", which listed projects do."""
    source = image.get("data-canonical-src") or image.get("src", "")
    return "mentioned" not in source and bool(_AWESOME_BADGE.search(source))


def _is_nameless(text: str) -> bool:
    return means_source(text) or text.startswith(("http://", "https://"))


class EntryReader:
    def __init__(self, anchors: Mapping[Element, Anchor]) -> None:
        self._anchors = anchors

    def read(self, block: Block) -> list[Entry]:
        tag = block.element.tag
        if tag == "p":
            return list(self._paragraph(block.element))
        if tag in HEADINGS:
            return [entry] if (entry := self._heading(block)) else []
        return self._item(block)

    def target(self, link: Element) -> str | None:
        anchor = self._anchors.get(link)
        return anchor.target if anchor else None

    def is_outward(self, link: Element) -> bool:
        return link in self._anchors

    def says_source(self, link: Element) -> bool:
        """Whether a link is a "Source code" link, and not a project that has such a name."""
        target, text = self.target(link), link_text(link)
        if target is None or not means_source(text):
            return False
        return text.lower() not in target.lower().partition("/")[2].replace(".github.io", "")

    def source_link(self, links: list[Element]) -> Element | None:
        """The link that gives the repository of an entry whose title does not."""
        repositories = [link for link in links if self.target(link)]
        for link in repositories:
            if means_source(link_text(link)):
                return link
        for link in repositories:
            text = link_text(link)
            if "github.com/" in text or not (text or any(map(is_awesome_badge, link.iter("img")))):
                return link
        return None

    def _item(self, block: Block) -> list[Entry]:
        summary = block.element.find("summary") if block.element.tag == "details" else None
        lines = read_lines(block.element if summary is None else summary)
        line = next(lines, None)
        if line is None:
            return []
        lead = find_lead(line)
        if lead is None:
            return [entry] if (entry := self._unlinked_name(block, line)) else []
        if not self.is_outward(lead.link):
            return []
        link = lead.link if self.target(lead.link) else self._source(block, line)
        description = describe(lead.rest) or _later_description(block.element, lines)
        title, description = (lead.title, description) if description else split_title(lead.title)
        entry = Entry(lead.link if link is None else link, title, description)
        return [entry, *self._co_entries(line, lead, description)]

    def _co_entries(self, line: Line, lead: Lead, description: str | None) -> Iterator[Entry]:
        """As in "[read] / [write] - For spreadsheets"."""
        if len(line.links) < 2 or not has_separator(lead.rest):
            return
        position = 0
        for link in line.links[1:]:
            joined = _JOINED_LINK.match(lead.rest, position)
            if not joined:
                return
            position = joined.end()
            if self.target(link) and not _is_nameless(joined[1]):
                yield Entry(link, joined[1], description)

    def _unlinked_name(self, block: Block, line: Line) -> Entry | None:
        """As in "Fern - A wiki. [Source]"."""
        name, rest = split_name(line.text)
        if LINK in name or not 0 < len(plain(name)) <= _MAX_NAME_CHARS:
            return None
        link = self._source(block, line)
        if link is None and line.links and _is_nameless(link_text(line.links[0])):
            link = line.links[0] if self.is_outward(line.links[0]) else None
        if link is None:
            return None
        description = describe(rest)
        is_only_link = description is None or description == link_text(link)
        return Entry(link, plain(name), None if is_only_link else description)

    def _source(self, block: Block, line: Line) -> Element | None:
        links = list(block.links)
        for child in block.children:
            own = first_line(child.element).links
            if not own or self.says_source(own[0]):
                links += child.links
        link = self.source_link(links)
        return self._bracketed_repository(line) if link is None else link

    def _bracketed_repository(self, line: Line) -> Element | None:
        """As in "Fern (fi/fern)"."""
        for link in islice(line.links, 3):
            target = self.target(link)
            marked = f"{LINK}{target}{LINK_END}".lower()
            if target and any(bracket + marked in line.text.lower() for bracket in "(["):
                return link
        return None

    def _heading(self, block: Block) -> Entry | None:
        lead = find_lead(first_line(block.element))
        if lead is None or not self.is_outward(lead.link):
            return None
        link = lead.link if self.target(lead.link) else self.source_link(block.links)
        following = after_heading(block.element)
        # A heading that links to a site and stands over a list only names its section.
        if link is None and following is not None and following.tag in ("ul", "ol"):
            return None
        description = describe(lead.rest) if has_separator(lead.rest) else None
        return Entry(
            lead.link if link is None else link,
            lead.title,
            description or _first_paragraph(following),
        )

    def _paragraph(self, paragraph: Element) -> Iterator[Entry]:
        """Prose holds no entries, unless a line is laid out just as a bullet would be."""
        if is_one_line_of_prose(paragraph):
            return
        for line in read_lines(paragraph, split_at_br=True):
            lead = find_lead(line) if line.text.startswith(LINK) else None
            if lead and self.is_outward(lead.link) and opens_with_words(lead.rest):
                yield Entry(lead.link, lead.title, describe(lead.rest))


def _later_description(item: Element, lines: Iterator[Line]) -> str | None:
    """A term's definition, or the second paragraph of an item whose first is only a title."""
    definition = item.getnext() if item.tag == "dt" else None
    if definition is not None and definition.tag == "dd":
        return tidy(first_line(definition).text)
    line = next(lines, None)
    return None if line is None or _FIELD.match(line.text) else describe(line.text)


def _first_paragraph(element: Element | None) -> str | None:
    """The first paragraph or quotation with words, before anything else but images."""
    while element is not None and element.tag in ("p", "blockquote", "a", "img", "br"):
        if description := tidy(first_line(element).text):
            return description
        element = element.getnext()
    return None
