"""Reads a README or a sub-page for its links, where each is written, and its anchors."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from html import unescape
from typing import NamedTuple, Self
from urllib.parse import unquote

from lxml import etree

from crawler.audit.findings import WrittenLink
from crawler.errors import BrokenBody, LimitExceeded, UnreadablePage, WrongPage
from crawler.extract.lists.markup import (
    HEADINGS,
    Element,
    markdown_to_html,
    parse_fragment,
    text_of,
)
from crawler.extract.lists.readme import RenderedReadme
from crawler.github import read_repository, readme_element
from crawler.text import clean
from crawler.urls.github import DEFAULT_README, repo_name

LINE_END = re.compile(r"\r\n?|\n")
# What reading one of GitHub's pages may raise.
UNREADABLE = (BrokenBody, LimitExceeded, UnreadablePage, WrongPage)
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


class PublishedPage(NamedTuple):
    """A page of a list as it was fetched: Markdown from the API, or else GitHub's rendering."""

    repo: str
    file: str
    is_readme: bool
    markdown: str | None = None
    html: str = ""
    is_truncated: bool = False

    @classmethod
    def from_response(cls, body: bytes, repo: str, file: str | None) -> Self:
        """Cut the README out of a page. `file` is None for a home page. Raises UNREADABLE."""
        facts = None if file else read_repository(body)
        root, readme_file = readme_element(body, is_sub_page=bool(file))
        if root is None:
            raise UnreadablePage("it has no README")
        return cls(
            repo=facts.repo if facts else repo,
            file=file or readme_file or DEFAULT_README,
            is_readme=not file,
            html=etree.tostring(root, method="html", encoding="unicode", with_tail=False),
            is_truncated=bool(facts and facts.readme_truncated),
        )

    def read(self, hosts: Collection[str]) -> ListPage:
        if self.markdown is None:
            page = read_rendered(parse_fragment(self.html), self.repo, self.file, hosts)
        else:
            page = read_markdown(self.markdown, self.repo, self.file, hosts)
        for link in page.links:
            link.page = None if self.is_readme else page.path
        if self.is_truncated:
            # Their headings may be in the part that was cut off.
            page.links = [link for link in page.links if not link.href.startswith("#")]
        return page


def read_markdown(text: str, repo: str, file: str, hosts: Collection[str]) -> ListPage:
    """Read a page from its source, which also tells each link's line and spelling."""
    page = read_rendered(render(text), repo, file, hosts)
    page.text = text
    positions = _Positions(text)
    line_starts = [0, *(end.end() for end in LINE_END.finditer(text))]
    line = 1
    for link in page.links:
        link.offset, link.source = positions.take(link.href)
        if link.offset is not None:
            line = bisect_right(line_starts, link.offset)
        link.file = page.path
        link.line = line
    return page


def read_rendered(root: Element, repo: str, file: str, hosts: Collection[str]) -> ListPage:
    """Read a page from its HTML. This changes the tree."""
    anchors = markdown_anchors(root)
    hrefs = {element: href for element, href in _linking_elements(root) if _is_authored(element)}
    links: list[WrittenLink] = []
    section: tuple[str, ...] = ()
    for element in root.iter("a", "img", *HEADINGS):
        if element.tag in HEADINGS:
            section = (clean(text_of(element)),)
        elif element in hrefs:
            href = hrefs[element]
            title = clean(text_of(element) if element.tag == "a" else element.get("alt", ""))
            if element.tag == "a" and href and not href.startswith("#"):
                # So that each entry tells which of several equal links it is.
                element.set("href", f"{href}#@{len(links)}")
            links.append(WrittenLink(href, title=title or None, section=section))
    readme = RenderedReadme(root, repo, file, hosts).read(is_list=True)
    for row in readme.links:
        number = _LINK_NUMBER.search(row.url)
        if row.kind == "entry" and number:
            link = links[int(number[1])]
            link.is_entry = True
            link.title = row.title
            link.description = row.description
            link.section = row.section
    return ListPage(repo, file, links, anchors, readme.sub_pages)


def render(text: str) -> Element:
    return parse_fragment(markdown_to_html(text))


def _linking_elements(root: Element) -> Iterator[tuple[Element, str]]:
    """Yield each link and image outside code, with where it leads."""
    for element in root.iter("a", "img"):
        # GitHub serves other sites' images through a proxy.
        names = ("href",) if element.tag == "a" else ("data-canonical-src", "src")
        href = next((element.get(name) for name in names if name in element.attrib), None)
        if href is not None and next(element.iterancestors("pre", "code"), None) is None:
            yield element, href.strip(" \t\r\n")


def _is_authored(element: Element) -> bool:
    """Return False for the links that GitHub puts beside a heading and around an image."""
    wraps_image = len(element) == 1 and element.get("rel", "").startswith("noopener noreferrer")
    return not (wraps_image or element.get("aria-label", "").startswith("Permalink"))


# Where each link is written

# The mark goes after what makes a bare URL a link.
_WEB = r"(?:https?://|www\.)"
_CANDIDATE = re.compile(
    r"(?:\]\(\s*<?"
    r"|^[ \t>]*\[(?!\^)[^\]\n]{1,999}\]:[ \t]*<?(?=\S)"
    r"""|\b(?:href|src)\s*=\s*["']?"""
    # A URL that is a reference's label must stay equal to the label of its definition.
    rf"|(?<!\[)(?={_WEB}))(?P<url>{_WEB}?)",
    re.IGNORECASE | re.MULTILINE,
)
_MARK = re.compile(r"zqj(\d+)jqz")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
# The longest that a URL's escapes are taken to make it.
_MOST_EXTRA_CHARS = 200


class _Positions:
    """Finds the offsets of a text's links, in the order that they are rendered.

    The renderer tells only a block's lines, and none for raw HTML or a reference's definition. So
    a mark that holds its own offset goes into all that could be a URL, and the marks that come out
    in an `href` or a `src` belong to real links.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._offsets: dict[str, deque[int]] = defaultdict(deque)
        marked = _CANDIDATE.sub(lambda found: f"{found[0]}zqj{found.start('url')}jqz", text)
        for _, href in _linking_elements(render(marked)):
            if mark := _MARK.search(href):
                self._offsets[_MARK.sub("", href).strip()].append(int(mark[1]))

    def take(self, href: str) -> tuple[int | None, str | None]:
        """Return the next such link's offset, and the characters that spell it."""
        if offsets := self._offsets.get(href):
            offset = offsets.popleft()
            return offset, self._spelling(href, offset)
        # A guess is good enough for a line, and not for `--fix`.
        offset = self._text.find(href.removeprefix("mailto:"))
        return offset if offset >= 0 else None, None

    def _spelling(self, href: str, offset: int) -> str | None:
        if self._text.startswith(href, offset):
            return href
        wanted = unquote(href)
        if self._text[offset : offset + 4].lower() == "www.":
            wanted = wanted.removeprefix("http://")
        for length in range(len(wanted), len(href) + _MOST_EXTRA_CHARS):
            spelling = self._text[offset : offset + length]
            if wanted in (unquote(spelling), unquote(unescape(_ESCAPE.sub(r"\1", spelling)))):
                return spelling
        return None


# Anchors

# The top of the page, a script's route or state, and text to highlight.
_NO_ANCHOR = re.compile(r"(?:top)?\Z|[/!?]|.*(?:=|:~:)", re.IGNORECASE)
# GitHub's own: tabs of a home page, and lines of a file.
_GITHUB_ANCHOR = re.compile(r"readme|.+-ov-file|start-of-content|L\d+(?:C\d+)?(?:-L?[\dC]+)?")
# Parts of emoji, which GitHub's anchors have kept in some years and not in others.
_EMOJI_PARTS = re.compile(r"[\ufe0e\ufe0f\u200c\u200d]")


def names_an_anchor(fragment: str, *, on_github: bool) -> bool:
    """Return whether a fragment needs an element of the page to lead anywhere."""
    return not (_NO_ANCHOR.match(fragment) or (on_github and _GITHUB_ANCHOR.fullmatch(fragment)))


def anchor_key(name: str) -> str:
    """Return the spelling by which anchors and fragments are compared."""
    # GitHub puts this prefix before every id of a Markdown file, and its script makes up for that.
    return _EMOJI_PARTS.sub("", unquote(name)).lower().removeprefix("user-content-")


def html_anchors(root: Element) -> set[str]:
    names = (element.get(name) for element in root.iter("*") for name in ("id", "name"))
    return {anchor_key(name) for name in names if name}


def markdown_anchors(root: Element) -> set[str]:
    """Return the anchors that the author wrote, and the one that GitHub gives each heading."""
    repeats: dict[str, int] = {}
    for heading in root.iter(*HEADINGS):
        base = heading_slug(text_of(heading))
        slug = base
        while slug in repeats:
            repeats[base] += 1
            slug = f"{base}-{repeats[base]}"
        repeats[slug] = 0
    return html_anchors(root) | set(map(anchor_key, repeats))


def heading_slug(text: str) -> str:
    return "".join(filter(_stays_in_slug, text.lower())).replace(" ", "-")


def _stays_in_slug(character: str) -> bool:
    category = unicodedata.category(character)
    return character in " -" or category[0] in "LM" or category in ("Nd", "Nl", "Pc")


# Links to repositories


class RepoLink(NamedTuple):
    """A repository's URL in three parts, which join to give it back."""

    before: str
    name: str
    after: str

    def renamed(self, name: str) -> str:
        return f"{self.before}{name}{self.after}"

    @property
    def inner(self) -> str:
        """The path and query within the repository; empty for its home page."""
        inner = self.after.partition("#")[0].removeprefix(".git")
        return inner if inner.partition("?")[0].strip("/") else ""


def split_repo_link(url: str, hosts: Collection[str]) -> RepoLink | None:
    """Take a link to a repository apart, repairing nothing."""
    name = repo_name(url, hosts)
    if not name:
        return None
    found = re.search(rf"(?<=[/:]){'/+'.join(map(re.escape, name.split('/')))}", url)
    return RepoLink(url[: found.start()], name, url[found.end() :]) if found else None
