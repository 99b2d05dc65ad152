"""Sort a README's links by where they lead, and choose the one that an entry stands for."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote

from crawler.errors import LimitExceeded
from crawler.extract.limits import MAX_LINKS_PER_PAGE
from crawler.extract.lists.lines import LINK, LINK_END, MarkedText, link_text
from crawler.extract.lists.markup import Element, blob_path, is_picture_wrapper, text_of
from crawler.extract.lists.titles import is_awesome_badge, says_source
from crawler.text import clean
from crawler.urls.github import repo_name

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_PLAIN_URL = re.compile(r"https://[!-~]*")
_WEB = re.compile(r"https?://[^/?#]", re.IGNORECASE)
# GitHub takes a link with no scheme, or a mistyped one, for a file of the repository.
_MISTAKEN_FILE = re.compile(
    r"/blob/[^/]+/(?:\.github/|docs/)?((?:https?;//|www\.)?github\.com/.+|(?:\[|%5B)http.+)", re.I
)
_GITHUB_LIKE = re.compile(
    r"https?://[^/?#]{0,253}?(?:git?hub(?:usercontent)?\.(?!io\b)|gitub\.|githbu\.)", re.I
)


class Anchor(NamedTuple):
    """Where a link leads, and the repository that is there, if any."""

    url: str
    target: str | None


class Anchors:
    """The links of one README, apart from those within the page."""

    def __init__(self, root: Element, repo: str, file: str, hosts: Collection[str]) -> None:
        # Links to other repositories and to other sites.
        self.outward: dict[Element, Anchor] = {}
        self.own_urls: list[str] = []
        self.href_bytes = 0
        self._hosts = hosts
        own_name = repo.lower()
        own_prefix = f"https://github.com/{repo}/"
        hrefs = ((a, a.get("href", "")) for a in root.iter("a"))
        links = [(a, href) for a, href in hrefs if href and href[0] != "#"]
        if len(links) > MAX_LINKS_PER_PAGE:
            raise LimitExceeded(f"the page has more than {MAX_LINKS_PER_PAGE:,} links")
        for element, href in links:
            self.href_bytes += len(href)
            url = _absolute(href, repo, file, hosts)
            # Most of a project's links are to its own files, which need no parsing.
            is_own = url.startswith(own_prefix) and ".." not in url and "%" not in url
            target = repo if is_own else repo_name(url, hosts)
            if target and target.lower() == own_name:
                self.own_urls.append(url)
            elif (target or _WEB.match(url)) and not is_picture_wrapper(element):
                self.outward[element] = Anchor(url, target)

    def targets(self) -> set[str]:
        return {target.lower() for _, target in self.outward.values() if target}

    def near_misses(self) -> list[str]:
        """Return the links that look like a repository's and are not."""
        urls = (
            url
            for element, (url, target) in self.outward.items()
            if not target and self._is_github_like(url) and text_of(element).strip()
        )
        return list(dict.fromkeys(urls))

    def _is_github_like(self, url: str) -> bool:
        return bool(_GITHUB_LIKE.match(url)) or url.split("/", 3)[2].lower() in self._hosts


def _absolute(href: str, repo: str, file: str, hosts: Collection[str]) -> str:
    if _PLAIN_URL.fullmatch(href):
        return href
    url = clean(href)
    if not url.isascii() or " " in url:  # Renderers differ in whether they encode these.
        url = quote(url, safe="!#$%&'()*+,/:;=?@[]~")
    if _SCHEME.match(url):
        return url
    if url.startswith("//"):
        return "https:" + url
    path = url if url.startswith("/") else blob_path(url, repo, file)
    mistake = _MISTAKEN_FILE.match(path, len(repo) + 1)
    if mistake and repo_name(mistake[1], hosts):
        return mistake[1]
    return "https://github.com" + path


class LinkChooser:
    """Prefers an entry's repository to its website, wherever the entry marks one as its own."""

    def __init__(self, anchors: Mapping[Element, Anchor]) -> None:
        self.anchors = anchors

    def target(self, link: Element | None) -> str | None:
        anchor = None if link is None else self.anchors.get(link)
        return anchor.target if anchor else None

    def is_definition(self, link: Element | None) -> bool:
        """Return whether a link leads to an encyclopedia, as in a section's introduction."""
        anchor = None if link is None else self.anchors.get(link)
        return anchor is not None and ".wikipedia.org/" in anchor.url

    def is_source_link(self, link: Element) -> bool:
        """Return whether a link is a "Source code" link, and not a project with such a name."""
        target = self.target(link)
        text = link_text(link)
        if target is None or not says_source(text):
            return False
        return text.lower() not in target.lower().partition("/")[2].replace(".github.io", "")

    def choose(
        self, own: Element | None, others: Iterable[Element], line: MarkedText | None = None
    ) -> Element | None:
        """Return the entry's link, given its title's link or first label (`own`) and the rest.

        Returns None if no link leads out of the list.
        """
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
        """Return the link of a repository that is named in brackets, as in "Fern (fi/fern)"."""
        for link in islice(line.links, 3):
            target = self.target(link)
            marked = f"{LINK}{target}{LINK_END}".lower()
            if target and any(bracket + marked in line.text.lower() for bracket in "(["):
                return link
        return None
