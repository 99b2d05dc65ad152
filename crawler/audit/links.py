"""Reads a README or a sub-page for its links, where each is written, and its anchors."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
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
# The attributes by which GitHub lets an element lead to a page, a picture or a video.
_URL_ATTRIBUTES = {
    "a": ("href",),
    "img": ("src", "srcset"),
    "source": ("src", "srcset"),
    "video": ("src", "poster"),
    "audio": ("src",),
}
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
    # The offsets of the brackets, and of the URLs after them, that came out as plain text.
    unlinked_offsets: list[int] = field(default_factory=list)

    @property
    def path(self) -> str:
        return self.file.partition("/")[2]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(end.end() for end in LINE_END.finditer(self.text or ""))]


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
        """Read the page's links and anchors."""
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
    page.unlinked_offsets = positions.unlinked
    line = 1
    for link in page.links:
        positions.locate(link)
        if link.offset is not None:
            line = page.line_at(link.offset)
        link.file = page.path
        link.line = line
        link.text_line = line if link.text_offset is None else page.line_at(link.text_offset)
    return page


def read_rendered(root: Element, repo: str, file: str, hosts: Collection[str]) -> ListPage:
    """Read a page from its HTML. This changes the tree."""
    anchors = markdown_anchors(root)
    links: list[WrittenLink] = []
    section: tuple[str, ...] = ()
    for element in root.iter(*_URL_ATTRIBUTES, *HEADINGS):
        if element.tag in HEADINGS:
            section = (clean(text_of(element)),)
            continue
        for href in _urls_of(element):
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


def _urls_of(element: Element) -> list[str]:
    """Return the URLs that the author gave an element."""
    wraps_image = len(element) == 1 and element.get("rel", "").startswith("noopener noreferrer")
    if wraps_image or element.get("aria-label", "").startswith("Permalink"):
        # GitHub puts these links around an image and beside a heading.
        return []
    if _is_in_code(element) and element.get("href", "").endswith(element.text or "\n"):
        # A bare URL between <code> tags is an example.
        return []
    if "data-canonical-src" in element.attrib:
        # GitHub serves other sites' images through a proxy.
        return [element.get("data-canonical-src", "")]
    urls = []
    for name in _URL_ATTRIBUTES[element.tag]:
        value = element.get(name)
        if value and name == "srcset":
            candidates = re.split(r",\s|(?<=\d[wx]),", value)
            urls += [each.split()[0] for each in candidates if each.strip()]
        elif value is not None:
            urls.append(value.strip(" \t\r\n"))
    return urls


def _is_in_code(element: Element) -> bool:
    return next(element.iterancestors("pre", "code"), None) is not None


# Where each link is written

_WEB = r"(?:https?://|www\.)"
_TO_MARK = re.compile(
    # A URL. Its mark goes after what makes a bare URL a link.
    r"(?:\]\(\s*<?"
    r"|(?:^|(?<=[\r\ufeff]))[ \t>]*\[(?!\^)[^\]\r\n]{1,999}\]:\s*<?(?=\S)"
    r"""|\b(?:href|src|srcset|poster)\s*=\s*["']?"""
    # A URL that is a reference's label must stay equal to the label of its definition.
    rf"|(?<!\[)(?={_WEB}))(?P<url>{_WEB}?)"
    # Or a bracket that may start a link, and so not that of a label, a footnote or a task.
    r"|(?<![\]\\!])(?P<bracket>!?\[)(?!\^|[ x]\]\s)",
    re.IGNORECASE | re.MULTILINE,
)
_MARK = re.compile(r"zq([ub])(\d+)jqz")
_URL_MARK = re.compile(r"zqu(\d+)jqz")
_LAST_BRACKET_MARK = re.compile(r"zqb(\d+)jqz\Z")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
# The longest that a URL's escapes are taken to make it.
_MOST_EXTRA_CHARS = 200


class _Positions:
    """Finds where a text's links are written, and what looks like a link but is rendered as text.

    The renderer tells only a block's lines, and none for raw HTML or a reference's definition. So
    a mark that holds its own offset goes into all that could be a URL, and before each bracket.
    The marks that come out in a link, or just before one, tell where that link is written.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        # The offsets of the URL and of the text of each link, by its href, in the page's order.
        self._offsets: dict[str, deque[tuple[int, int | None]]] = defaultdict(deque)
        root = render(_TO_MARK.sub(_with_mark, text))
        linked = set()
        for element in root.iter(*_URL_ATTRIBUTES):
            text_offset = _bracket_before(element)
            linked.add(text_offset)
            for href in _urls_of(element):
                if mark := _URL_MARK.search(href):
                    self._offsets[_MARK.sub("", href).strip()].append((int(mark[1]), text_offset))
        etree.strip_elements(root, "pre", "code", with_tail=False)
        in_text = {int(mark[2]) for mark in _MARK.finditer(text_of(root))}
        self.unlinked = sorted(in_text - linked)

    def locate(self, link: WrittenLink) -> None:
        """Give a link its offsets and its source. Call it for each link in turn."""
        if offsets := self._offsets.get(link.href):
            link.offset, link.text_offset = offsets.popleft()
            link.source = self._spelling(link.href, link.offset)
            return
        # A guess is good enough for a line, and not for `--fix`.
        offset = self._text.find(link.href.removeprefix("mailto:"))
        link.offset = offset if offset >= 0 else None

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


def _with_mark(found: re.Match[str]) -> str:
    if found["bracket"]:
        return f"zqb{found.start()}jqz{found[0]}"
    return f"{found[0]}zqu{found.start('url')}jqz"


def _bracket_before(element: Element) -> int | None:
    """Return the offset in the bracket's mark that an element follows at once, if there is one."""
    previous = element.getprevious()
    parent = element.getparent()
    assert parent is not None
    before = parent.text if previous is None else previous.tail
    mark = _LAST_BRACKET_MARK.search((before or "")[-20:])
    return int(mark[1]) if mark else None


# Anchors

# The top of the page, a picture's theme, a script's route or state, and text to highlight.
_NO_ANCHOR = re.compile(r"(?:top|gh-\w+-mode-only)?\Z|[/!?]|.*(?:=|:~:)", re.IGNORECASE)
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
    """Return the key of every `id` and `name` in a page."""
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
    """Return the anchor that GitHub gives a heading."""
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
