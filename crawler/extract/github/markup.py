"""Parse untrusted HTML within our limits, and make its strings safe to store and print."""

import re
from typing import TypeAlias

from lxml import etree
from parsel import Selector

from crawler.errors import LimitExceeded
from crawler.limits import MAX_NESTING

Element: TypeAlias = etree._Element

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

# libxml2 silently drops what follows an element 2,048 deep, so our own limit must fire first.
_TOO_DEEP = etree.XPath(f"boolean(/html/body{'/*' * (MAX_NESTING + 1)})")
# That path takes long to walk even where it leads nowhere.
_DEEP = etree.XPath(f"boolean(/html/body{'/*' * 12})")
_UNSAFE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069"
    "\ud800-\udfff\ufeff\ufffe\uffff]"
)


def parse_page(html: bytes) -> Selector:
    page = Selector(html.decode(errors="replace") or " ", type="html")
    _check_nesting(page.root)
    return page


def parse_readme(html: bytes | str) -> Element:
    """A plain lxml tree, whose elements are much cheaper to visit than parsel's."""
    if isinstance(html, str) or not html.isascii():
        text = html if isinstance(html, str) else html.decode(errors="replace")
        html = text.encode(errors="replace")
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)
    root = etree.fromstring(b"<body>" + html, parser)
    _check_nesting(root)
    return root


def _check_nesting(root: Element) -> None:
    if _DEEP(root) and _TOO_DEEP(root):
        raise LimitExceeded(f"elements are nested more than {MAX_NESTING:,} deep")


def text_of(element: Element) -> str:
    if len(element) == 0:
        return element.text or ""
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def clean(text: str) -> str:
    """One line, without control characters, direction overrides or lone surrogates."""
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_UNSAFE.sub("", text).split())
