"""Parse untrusted HTML within our limits, and query it."""

from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from lxml import etree

from crawler.errors import LimitExceeded
from crawler.extract.limits import MAX_NESTING

if TYPE_CHECKING:
    from parsel import Selector

Element: TypeAlias = etree._Element

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

# libxml2 silently drops what follows an element 2,048 deep, so our own limit must fire first.
_TOO_DEEP = f"boolean(/html/body{'/*' * (MAX_NESTING + 1)})"
# That path takes long to walk even where it leads nowhere.
_DEEP = f"boolean(/html/body{'/*' * 12})"
_PARSER = etree.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)


def parse_page(html: bytes) -> "Selector":
    # Slow to import, and a worker that only meets pages which it can slice never needs it.
    from parsel import Selector

    page = Selector(html.decode(errors="replace") or " ", type="html")
    _check_nesting(page.root)
    return page


def parse_fragment(html: bytes | str) -> Element:
    """A plain lxml tree, whose elements are much cheaper to visit than parsel's."""
    if isinstance(html, str) or not html.isascii():
        text = html if isinstance(html, str) else html.decode(errors="replace")
        html = text.encode(errors="replace")
    root = etree.fromstring(b"<body>" + html, _PARSER)
    _check_nesting(root)
    return root


def _check_nesting(root: Element) -> None:
    if select(root, _DEEP) and select(root, _TOO_DEEP):
        raise LimitExceeded(f"elements are nested more than {MAX_NESTING:,} deep")


def select(element: Element, query: str) -> Any:
    """Run an XPath. Compiling one costs more than running it on a slice, so that is done once."""
    return _compiled(query)(element)


@cache
def _compiled(query: str) -> etree.XPath:
    return etree.XPath(query, regexp=False, smart_strings=False)


def image_source(image: Element) -> str:
    """The address as it was written, before GitHub put its proxy in front."""
    return image.get("data-canonical-src") or image.get("src", "")


def text_of(element: Element) -> str:
    if len(element) == 0:
        return element.text or ""
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)
