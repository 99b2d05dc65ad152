"""Read one rendered README or sub-page."""

from collections.abc import Collection

from crawler.extract.limits import MAX_TEXT_CHARS
from crawler.extract.lists.anchors import Anchors
from crawler.extract.lists.links import read_links
from crawler.extract.lists.markup import Element, image_source, select, text_of
from crawler.extract.lists.outline import find_title
from crawler.extract.lists.sub_pages import find_sub_pages
from crawler.extract.lists.verdict import is_a_list, may_be_a_list, read_claim
from crawler.extract.model import Link, Readme, Repository
from crawler.text import clean

# GitHub cuts at 512,000 bytes. The margin is for source that leaves no trace, such as comments.
_MAY_BE_CUT_BYTES = 420_000
# Typical bytes of source for an element's own markup. Cells are padded and raw HTML is wordy.
_MARKUP_BYTES = {"td": 20, "img": 35, "details": 30, "summary": 20}
_OTHER_MARKUP_BYTES = 5


class RenderedReadme:
    """A README or a sub-page as HTML, which can be read as a list's or as a project's."""

    def __init__(self, root: Element, repo: str, file: str, hosts: Collection[str]) -> None:
        self._root = root
        self._repo = repo
        self._hosts = hosts
        self._anchors = Anchors(root, repo, file, hosts)
        self._targets = self._anchors.targets()
        self._all_text = _visible_text(root)
        self._text = _opening(self._all_text)

    def read_as_readme(self, facts: Repository) -> tuple[bool, Readme]:
        """Whether the repository is a list, and its README read accordingly."""
        claim = read_claim(facts, self._root, self._text)
        if may_be_a_list(
            claim, self._root, repos=len(self._targets), links=len(self._anchors.outward)
        ):
            as_list = self.read(is_list=True)
            if is_a_list(claim, self._root, as_list, len(" ".join(self._all_text.split()))):
                return True, as_list
        return False, self.read(is_list=False)

    def read(self, *, is_list: bool, keep_title: bool = False) -> Readme:
        readme = Readme(near_misses=self._anchors.near_misses(), text=self._text)
        if is_list or self._targets:
            title = None if keep_title else find_title(self._root, self._repo)
            readme.links = read_links(self._root, self._anchors.outward, title, is_list=is_list)
        if is_list:
            readme.sub_pages, old_names = find_sub_pages(self._anchors, self._repo, self._hosts)
            readme.links = _without_own_pages(readme.links, old_names)
        return readme

    def may_be_cut(self) -> bool:
        """Whether the source, estimated from its rendering, is near the size that GitHub cuts."""
        size = len(self._all_text.encode()) + self._anchors.href_bytes
        for image in self._root.iter("img"):
            size += len(image_source(image)) + len(image.get("alt", ""))
        if size > _MAY_BE_CUT_BYTES / 4:
            size += _OTHER_MARKUP_BYTES * int(select(self._root, "count(descendant-or-self::*)"))
            for element in self._root.iter(*_MARKUP_BYTES):
                size += _MARKUP_BYTES[element.tag] - _OTHER_MARKUP_BYTES
        return size >= _MAY_BE_CUT_BYTES


def _visible_text(root: Element) -> str:
    for element in root.iter("br", "td", "th", "summary", "script", "style"):
        if element.tag in ("script", "style"):
            element.text = None
        elif element.tag == "br":
            element.text = " "
        elif not element.tail:
            element.tail = " "
    return text_of(root)


def _opening(text: str) -> str:
    """The first MAX_TEXT_CHARS of the clean text, without cleaning all the rest."""
    opening = clean(text[: MAX_TEXT_CHARS * 5 // 4])
    if len(opening) < MAX_TEXT_CHARS < len(text):
        opening = clean(text)
    return opening[:MAX_TEXT_CHARS].rstrip()


def _without_own_pages(links: list[Link], old_names: set[str]) -> list[Link]:
    """An old name is a guess that only the server can confirm, so one mention of each stays."""
    kept = []
    unmentioned = set(old_names)
    for link in links:
        name = (link.target or "").lower()
        if name in unmentioned:
            unmentioned.remove(name)
            kept.append(link._replace(kind="mention", description=None))
        elif name not in old_names:
            kept.append(link)
    return kept
