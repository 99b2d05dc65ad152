"""Read a rendered README or sub-page: whether it is a list, its links and its sub-pages."""

import re
from collections import defaultdict
from collections.abc import Collection
from enum import IntEnum

from crawler.extract.limits import MAX_TEXT_CHARS
from crawler.extract.lists.anchors import Anchors
from crawler.extract.lists.entries import read_links
from crawler.extract.lists.markup import HEADINGS, Element, image_source, select, text_of
from crawler.extract.lists.outline import find_title
from crawler.extract.lists.titles import is_awesome_badge
from crawler.extract.model import Link, Readme, Repository
from crawler.text import clean
from crawler.urls.github import blob_file, is_named_like_a_list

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
        self._raw_text = _visible_text(root)
        self.whole_text = " ".join(self._raw_text.split())
        # `clean` would split all of it again.
        cleaned = self.whole_text if self.whole_text.isprintable() else clean(self.whole_text)
        self._text = cleaned[:MAX_TEXT_CHARS].rstrip()

    def may_be_a_list(self, facts: Repository) -> bool:
        """Return False for what is plainly a project, without reading its links as entries."""
        return self._has_enough_links(_read_claim(facts, self._root, self._text))

    def _has_enough_links(self, claim: "_Claim") -> bool:
        repos = len(self._targets)
        links = len(self._anchors.outward)
        if claim is _Claim.DECLARED or repos >= _MANY_REPOS or links >= _ENTRIES_IN_MANUAL[claim]:
            return True
        has_enough = claim is _Claim.HINTED or repos >= _SEVERAL_REPOS or links >= _MANY_ENTRIES
        return has_enough and not _is_manual(self._root)

    def read_as_readme(self, facts: Repository) -> tuple[bool, Readme]:
        """Return whether the repository is a list, and its README read accordingly."""
        claim = _read_claim(facts, self._root, self._text)
        if self._has_enough_links(claim):
            as_list = self.read(is_list=True)
            if _is_a_list(claim, self._root, as_list, len(self.whole_text)):
                return True, as_list
        return False, self.read(is_list=False)

    def read(self, *, is_list: bool, keep_title: bool = False) -> Readme:
        """Read it as a list's or as a project's. A sub-page keeps its title as a section."""
        readme = Readme(near_misses=self._anchors.near_misses(), text=self._text)
        if is_list or self._targets:
            title = None if keep_title else find_title(self._root, self._repo)
            readme.links = read_links(self._root, self._anchors.outward, title, is_list=is_list)
        if is_list:
            readme.sub_pages, old_names = _find_sub_pages(self._anchors, self._repo, self._hosts)
            readme.links = _without_own_pages(readme.links, old_names)
        return readme

    def may_be_cut(self) -> bool:
        """Return whether the source, estimated from its rendering, is near GitHub's cut-off."""
        size = len(self._raw_text.encode()) + self._anchors.href_bytes
        for image in self._root.iter("img"):
            size += len(image_source(image)) + len(image.get("alt", ""))
        if size > _MAY_BE_CUT_BYTES / 4:
            size += _OTHER_MARKUP_BYTES * int(select(self._root, "count(descendant-or-self::*)"))
            for element in self._root.iter(*_MARKUP_BYTES):
                size += _MARKUP_BYTES[element.tag] - _OTHER_MARKUP_BYTES
        return size >= _MAY_BE_CUT_BYTES


def _visible_text(root: Element) -> str:
    """Return the text that a reader sees. This changes the tree, to part cells and lines."""
    for element in root.iter("br", "td", "th", "summary", "script", "style"):
        if element.tag in ("script", "style"):
            element.text = None
        elif element.tag == "br":
            element.text = " "
        elif not element.tail:
            element.tail = " "
    return text_of(root)


def _without_own_pages(links: list[Link], old_names: set[str]) -> list[Link]:
    """Drop the links to a list's old names. One mention of each stays, for GitHub to confirm."""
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


# Telling a list from a project, by what it claims to be and by what it holds

_SEVERAL_REPOS = 20
_MANY_REPOS = 50
_MANY_ENTRIES = 30

_LIST_TOPICS = frozenset({"awesome-list", "awesome-lists", "curated-list"})
_HINT_TOPICS = frozenset({"awesome", "list", "lists", "resources"})
_LIST_WORDS = ("curated", "list of", "collection of", "资源", "大全", "合集", "汇总")
_MANUAL_HEADING = re.compile(r"\b(?:install|usage|quick ?start|getting started)|安装|使用", re.I)


class _Claim(IntEnum):
    """How plainly a repository says that it is a list."""

    NONE = 0
    HINTED = 1
    DECLARED = 2


# A list may explain how to install its subject. The weaker its claim, the more it must list.
_ENTRIES_IN_MANUAL = {_Claim.DECLARED: 10, _Claim.HINTED: _MANY_ENTRIES, _Claim.NONE: 100}


def _read_claim(facts: Repository, root: Element, text: str) -> _Claim:
    if (
        is_named_like_a_list(facts.repo)
        or _LIST_TOPICS.intersection(facts.topics)
        or any(map(is_awesome_badge, root.iter("img")))
    ):
        return _Claim.DECLARED
    opening = f"{facts.description or ''} {text[:300]}".lower()
    if (
        "awesome" in facts.repo.partition("/")[2].lower()
        or _HINT_TOPICS.intersection(facts.topics)
        or any(words in opening for words in _LIST_WORDS)
    ):
        return _Claim.HINTED
    return _Claim.NONE


def _is_a_list(claim: _Claim, root: Element, as_list: Readme, text_length: int) -> bool:
    """Decide whether a README is a list, from how it reads as one (`as_list`)."""
    entries = [link for link in as_list.links if link.kind == "entry"]
    listed = len(entries) + len(as_list.sub_pages)
    repos = len({link.target.lower() for link in as_list.links if link.target})
    entry_text = sum(len(link.title or "") + len(link.description or "") for link in entries)
    mostly_entries = entry_text >= 0.4 * text_length
    if _is_manual(root):
        share = 0.4 if claim is _Claim.NONE else 0.2
        if listed >= _ENTRIES_IN_MANUAL[claim] and entry_text >= share * text_length:
            return True
        if claim is _Claim.DECLARED:
            return repos >= _SEVERAL_REPOS
        return repos >= _MANY_REPOS and (mostly_entries or claim is _Claim.HINTED)
    if claim is _Claim.DECLARED:
        return listed >= 2 or repos >= 5 or (listed == 1 and mostly_entries)
    if claim is _Claim.HINTED:
        many = repos >= 10 or listed >= _MANY_ENTRIES or len(as_list.sub_pages) >= 5
        return many or (listed >= 2 and mostly_entries)
    has_enough = repos >= _SEVERAL_REPOS or len(entries) >= _MANY_ENTRIES
    return repos >= _MANY_REPOS or (has_enough and mostly_entries)


def _is_manual(root: Element) -> bool:
    """Return whether the README explains how to install or run something."""
    return root.find(".//pre") is not None and any(
        _MANUAL_HEADING.search(text_of(heading)) for heading in root.iter(*HEADINGS)
    )


# Sub-pages: the Markdown files that a list is split over

_HOUSEKEEPING = re.compile(
    r"(?:^|/)(?:\.github/|(?:issue_|pull_request_)?templates?/|i18n/|translations?/"
    r"|(?:(?:how[-_]to[-_])?contribut[^/]*|(?:un)?licen[sc]e(?:[-_.][^/]*)?|copying"
    r"|code[-_ ]?of[-_ ]?conduct[^/]*|change[-_]?log[^/]*|changes|authors|maintainers|backers"
    r"|sponsors(?:hip)?|faq|(?:[^/]*[-_])?template|(?-i:SECURITY|SUPPORT|HISTORY))\.\w+$)",
    re.IGNORECASE,
)
_LANGUAGE = (
    "(?:ar|bn|cn|de|el|en|es|fa|fr|he|hi|id|it|ja|jp|ko|kr|nl|pl|pt|ptbr|ru|sv|th|tr|tw|ua|uk|vi"
    "|zh|zhcn|chs|cht|chinese|english|french|german|japanese|korean|russian|spanish)"
    "(?:[-_][a-z]{2,4})?"
)
# The README in one of the places where GitHub looks for it, or a translation of it.
_README = re.compile(
    rf"(?:^(?:docs/)?readme|(?:^|/)(?:readme[-_.]{_LANGUAGE}|{_LANGUAGE}[/._-]readme))\.\w+$",
    re.IGNORECASE,
)
_FILES_FOR_OLD_NAME = 3


def _find_sub_pages(
    anchors: Anchors, repo: str, hosts: Collection[str]
) -> tuple[list[str], set[str]]:
    """Return the files, as "REF/PATH", and the old names under which some were linked."""
    files = list(filter(None, (_sub_page_at(url, hosts) for url in anchors.own_urls)))
    old_names = set()
    for name, pages in _pages_of_relatives(anchors, repo, hosts).items():
        if _is_old_name(name, repo.lower(), len(set(pages))):
            old_names.add(name)
            files += pages
    by_path: dict[str, str] = {}
    for file in files:
        by_path.setdefault(file.partition("/")[2], file)
    return list(by_path.values()), old_names


def _sub_page_at(url: str, hosts: Collection[str]) -> str | None:
    """Return the "REF/PATH" of a link to a Markdown file that may hold entries."""
    blob = blob_file(url, hosts)
    if blob is None:
        return None
    file = clean(blob[1])
    path = file.partition("/")[2]
    if len(path) > 500 or not path.lower().endswith((".md", ".markdown")):
        return None
    return None if _HOUSEKEEPING.search(path) or _README.search(path) else file


def _pages_of_relatives(
    anchors: Anchors, repo: str, hosts: Collection[str]
) -> dict[str, list[str]]:
    """Return the linked files of repositories that share the list's owner or name.

    A repository that is also linked as a whole is left out.
    """
    owner, _, name = repo.lower().partition("/")
    pages: dict[str, list[str]] = defaultdict(list)
    linked_whole = set()
    for url, target in anchors.outward.values():
        other = (target or "").lower()
        if other.startswith(f"{owner}/") or other.endswith(f"/{name}"):
            if page := _sub_page_at(url, hosts):
                pages[other].append(page)
            elif blob_file(url, hosts) is None:
                linked_whole.add(other)
    return {other: files for other, files in pages.items() if other not in linked_whole}


def _is_old_name(other: str, repo: str, files: int) -> bool:
    """Guess whether `other` is an old name of `repo`. A rename often keeps part of the name."""
    old = other.partition("/")[2]
    new = repo.partition("/")[2]
    return files >= _FILES_FOR_OLD_NAME or (old != new and (old in new or new in old))
