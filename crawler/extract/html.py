"""Parse a site's page as a browser would, and read what it shows."""

from turbohtml import Document, Node, PlainText, Text, parse

from crawler.extract.lists.markup import parse_fragment
from crawler.text import clean
from crawler.urls import normalize_url

# Like browsers, the parser stops nesting at 512, so it can't tell how much deeper a page goes.
_NESTED_TO_THE_FULL = f"boolean({'/*' * 500})"
_NEVER_SHOWN = ("script", "style", "template", "noscript", "iframe", "noframes", "svg", "title")
# Inline to the parser, but a reader sees each as a box of its own.
_BOXES = ("button", "label", "option", "textarea")
# More than a plea to turn scripts on: some forums put the whole thread there.
_NOSCRIPT_WORDS = 80
_PLAIN = PlainText(bullet="", layout="strict")


def parse_html(html: str) -> Document:
    """Parse a page, or raise LimitExceeded where elements are nested past our limit."""
    page = parse(html, positions=False, allow_declarative_shadow_roots=False)
    if page.xpath(_NESTED_TO_THE_FULL):
        parse_fragment(html)
    return page


def title_of(page: Document) -> str | None:
    titles = (each.text for each in page.iter_elements("title") if not each.closest("svg"))
    return clean(next(titles, "")) or None


def base_url(page: Document, url: str) -> str:
    """Return the URL that the page's relative links start from."""
    for base in page.iter_elements("base"):
        href = base.attr("href")
        if href is not None:
            return (href and normalize_url(href, url)) or url
    return url


def drop_unshown(page: Document) -> None:
    for element in list(page.iter_elements(_NEVER_SHOWN)):
        if element.tag != "noscript" or len(element.text.split()) < _NOSCRIPT_WORDS:
            element.extract()
        else:
            element.unwrap()
    for element in list(page.iter_elements(_BOXES)):
        element.append(Text(" "))


def shown_text(node: Node) -> str:
    """Return the text on one line. Blocks part words, so that "<li>a<li>b" is not "ab"."""
    return clean(node.to_text(_PLAIN))
