"""Choose, among an entry's links, the one that the entry stands for."""

from collections.abc import Iterable, Mapping
from itertools import islice

from crawler.extract.lists.anchors import Anchor
from crawler.extract.lists.link_labels import is_awesome_badge, says_source
from crawler.extract.lists.marked_text import LINK, LINK_END, MarkedText, link_text
from crawler.extract.lists.markup import Element


class LinkChooser:
    """Prefers an entry's repository to its website, wherever the entry marks one as its own."""

    def __init__(self, anchors: Mapping[Element, Anchor]) -> None:
        self.anchors = anchors

    def target(self, link: Element | None) -> str | None:
        anchor = None if link is None else self.anchors.get(link)
        return anchor.target if anchor else None

    def is_definition(self, link: Element | None) -> bool:
        """Whether it leads to an encyclopedia, as a paragraph that introduces a section does."""
        anchor = None if link is None else self.anchors.get(link)
        return anchor is not None and ".wikipedia.org/" in anchor.url

    def is_source_link(self, link: Element) -> bool:
        """Whether a link is a "Source code" link, and not a project that has such a name."""
        target, text = self.target(link), link_text(link)
        if target is None or not says_source(text):
            return False
        return text.lower() not in target.lower().partition("/")[2].replace(".github.io", "")

    def choose(
        self, own: Element | None, others: Iterable[Element], line: MarkedText | None = None
    ) -> Element | None:
        """`own` is the title's link or the first label. None if no link leads out of the list."""
        if self.target(own):
            return own
        source = self._source([link for link in others if self.target(link)], line)
        if source is not None:
            return source
        return own if own in self.anchors else None

    def _source(self, repositories: list[Element], line: MarkedText | None) -> Element | None:
        if not repositories:
            return None
        for link in repositories:
            if says_source(link_text(link)):
                return link
        for link in repositories:
            text = link_text(link)
            if "github.com/" in text or not (text or any(map(is_awesome_badge, link.iter("img")))):
                return link
        return None if line is None else self._bracketed_repository(line)

    def _bracketed_repository(self, line: MarkedText) -> Element | None:
        """As in "Fern (fi/fern)"."""
        for link in islice(line.links, 3):
            target = self.target(link)
            marked = f"{LINK}{target}{LINK_END}".lower()
            if target and any(bracket + marked in line.text.lower() for bracket in "(["):
                return link
        return None
