"""Sort a README's links by where they lead."""

import re
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import quote

from crawler.errors import LimitExceeded
from crawler.extract.limits import MAX_LINKS_PER_PAGE
from crawler.extract.lists.markup import Element, text_of
from crawler.extract.lists.rendering import blob_path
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
        own_name, own_prefix = repo.lower(), f"https://github.com/{repo}/"
        links = [(a, href) for a in root.iter("a") if (href := a.get("href")) and href[0] != "#"]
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
            elif (target or _WEB.match(url)) and not _is_enlarged_image(element, href):
                self.outward[element] = Anchor(url, target)

    def targets(self) -> set[str]:
        return {target.lower() for _, target in self.outward.values() if target}

    def near_misses(self) -> list[str]:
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


def _is_enlarged_image(element: Element, href: str) -> bool:
    """GitHub wraps every bare image in a link to the image."""
    if len(element) != 1 or element.get("target") != "_blank":
        return False
    # An image on github.com may be shown from /raw/ and linked at /blob/.
    source = element[0].get("src", "").partition("?")[0].replace("/raw/", "/blob/")
    return source == href.partition("?")[0].replace("/raw/", "/blob/")
