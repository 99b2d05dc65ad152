"""Render a README's Markdown as GitHub does, and parse untrusted HTML within our limits."""

import posixpath
import re
from functools import cache
from html import escape, unescape
from typing import Any, TypeAlias
from urllib.parse import quote

from lxml import etree
from lxml.etree import _Element

from crawler.errors import LimitExceeded
from crawler.extract.limits import MAX_NESTING

Element: TypeAlias = _Element

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

# libxml2 silently drops what follows an element 2,048 deep, so our own limit must fire first.
_TOO_DEEP = f"boolean(/html/body{'/*' * (MAX_NESTING + 1)})"
# That path takes long to walk even where it leads nowhere.
_DEEP = f"boolean(/html/body{'/*' * 12})"
_PARSER = etree.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)


def parse_page(html: bytes) -> Element:
    """Parse a page in UTF-8, or raise LimitExceeded if its elements are nested too deep."""
    if not html.isascii():
        html = html.decode(errors="replace").encode()
    root = etree.fromstring(html or b" ", _PARSER)
    if root is None:
        return etree.Element("html")
    if select(root, _DEEP) and select(root, _TOO_DEEP):
        raise LimitExceeded(f"elements are nested more than {MAX_NESTING:,} deep")
    return root


def parse_fragment(html: bytes | str) -> Element:
    """Parse HTML as the content of a page's body."""
    if isinstance(html, str):
        html = html.encode(errors="replace")
    return parse_page(b"<body>" + html)


def select(element: Element, query: str) -> Any:
    """Run an XPath, compiling it only once."""
    return _compiled(query)(element)


@cache
def _compiled(query: str) -> etree.XPath:
    return etree.XPath(query, regexp=False, smart_strings=False)


def image_source(image: Element) -> str:
    """Return an image's address as it was written, before GitHub put its proxy in front."""
    return image.get("data-canonical-src") or image.get("src", "")


def is_picture_wrapper(link: Element) -> bool:
    """Return whether a link is the one that GitHub wraps around every bare picture."""
    if len(link) != 1 or link.get("target") != "_blank":
        return False
    # A picture on github.com may be shown from /raw/ and linked at /blob/.
    source = link[0].get("src", "").partition("?")[0].replace("/raw/", "/blob/")
    target = link.get("href", "").partition("?")[0].replace("/raw/", "/blob/")
    # In HTML from the REST API, we have resolved the link and left the picture's path relative.
    return target == source or (bool(source) and target.endswith(f"/{source.lstrip('./')}"))


def text_of(element: Element) -> str:
    if len(element) == 0:
        return element.text or ""
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


# Rendering

_HREF = re.compile(r"""(<a\s(?:[^<>]*?\s)??href\s*=\s*)("[^"]*"|'[^']*'|[^\s"'<>]+)""", re.I)
_NOT_RELATIVE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//|#|\Z")
# GitHub shows this as a table. As Markdown, it would be a rule and a heading.
# What holds a Markdown link is not YAML but text between two rules.
_FRONT_MATTER = re.compile(
    r"---[ \t]*\r?\n[\w-]+:(?:(?!\]\().)*?\n---[ \t]*(?=\r?\n|\Z)", re.DOTALL
)


def render_markdown(source: str, repo: str, file: str) -> str:
    """Render the Markdown file at `file`, which is "REF/PATH", and resolve its links."""
    return resolve_links(markdown_to_html(source), repo, file)


def markdown_to_html(source: str) -> str:
    """Render Markdown, and leave relative links as they were written."""
    # A crawl by pages renders nothing, and need not pay for the import.
    from cmarkgfm import Options, github_flavored_markdown_to_html

    source = source.removeprefix("\ufeff").replace("\0", "").encode(errors="replace").decode()
    if front_matter := _FRONT_MATTER.match(source):
        source = source[front_matter.end() :]
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    return str(github_flavored_markdown_to_html(source, options))


def resolve_links(readme_html: str, repo: str, file: str) -> str:
    """Rewrite relative links to /OWNER/NAME/blob/REF/PATH, and leave all else as it is."""

    def resolve(link: re.Match[str]) -> str:
        href = unescape(link[2].strip("\"'")).strip()
        if _NOT_RELATIVE.match(href):
            return link[0]
        return f'{link[1]}"{escape(blob_path(href, repo, file))}"'

    return _HREF.sub(resolve, readme_html)


def blob_path(href: str, repo: str, file: str) -> str:
    """Return where a relative link in `file` leads. A leading slash is the repository's root."""
    if href.startswith(f"/{repo}/"):
        return href
    folder = file.partition("/")[0] if href.startswith("/") else posixpath.dirname(file)
    return f"/{repo}/blob/{quote(folder, errors='replace')}/{href.lstrip('/').removeprefix('./')}"
