"""Read a README or a sub-page for every link that a reader could follow."""

import re
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass

from crawler.audit.anchors import markdown_anchors
from crawler.audit.findings import WrittenLink
from crawler.audit.positions import Positions, linking_elements
from crawler.errors import BrokenBody, LimitExceeded, UnreadablePage, WrongPage
from crawler.extract.lists.markup import HEADINGS, Element, parse_fragment, text_of
from crawler.extract.lists.readme import RenderedReadme
from crawler.extract.lists.rendering import markdown_to_html
from crawler.text import clean

LINE_END = re.compile(r"\r\n?|\n")
# What reading one of GitHub's pages may raise.
UNREADABLE = (BrokenBody, LimitExceeded, UnreadablePage, WrongPage)
# Stands in for the name of a list that is only on disk.
UNKNOWN_REPO = "0-0/0-0"
_LINK_NUMBER = re.compile(r"#@(\d+)\Z")


@dataclass
class ListPage:
    """One Markdown file of a list."""

    repo: str
    # As "REF/PATH".
    file: str
    links: list[WrittenLink]
    anchors: set[str]
    sub_pages: list[str]
    # None where only GitHub's rendering was to be had.
    text: str | None = None

    @property
    def path(self) -> str:
        return self.file.partition("/")[2]


def read_markdown(text: str, repo: str, file: str, hosts: Collection[str]) -> ListPage:
    page = read_rendered(parse_fragment(markdown_to_html(text)), repo, file, hosts)
    page.text = text
    positions = Positions(text)
    line_starts = [0, *(end.end() for end in LINE_END.finditer(text))]
    line = 1
    for link in page.links:
        link.offset, link.source = positions.take(link.href)
        if link.offset is not None:
            line = bisect_right(line_starts, link.offset)
        link.file, link.line = page.path, line
    return page


def read_rendered(root: Element, repo: str, file: str, hosts: Collection[str]) -> ListPage:
    """Changes the tree."""
    anchors = markdown_anchors(root)
    hrefs = {element: href for element, href in linking_elements(root) if _is_authored(element)}
    links: list[WrittenLink] = []
    section: tuple[str, ...] = ()
    for element in root.iter("a", "img", *HEADINGS):
        if element.tag in HEADINGS:
            section = (clean(text_of(element)),)
        elif (href := hrefs.get(element)) is not None:
            title = clean(text_of(element) if element.tag == "a" else element.get("alt", ""))
            if element.tag == "a" and href and not href.startswith("#"):
                # So that each entry tells which of several equal links it is.
                element.set("href", f"{href}#@{len(links)}")
            links.append(WrittenLink(href, title=title or None, section=section))
    readme = RenderedReadme(root, repo, file, hosts).read(is_list=True)
    for row in readme.links:
        if row.kind == "entry" and (number := _LINK_NUMBER.search(row.url)):
            link = links[int(number[1])]
            link.is_entry, link.title, link.description = True, row.title, row.description
            link.section = row.section
    return ListPage(repo, file, links, anchors, readme.sub_pages)


def _is_authored(element: Element) -> bool:
    """False for the links that GitHub puts beside a heading and around an image."""
    wraps_image = len(element) == 1 and element.get("rel", "").startswith("noopener noreferrer")
    return not (wraps_image or element.get("aria-label", "").startswith("Permalink"))
