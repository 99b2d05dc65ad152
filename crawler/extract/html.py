"""Parse a site's page as a browser would, and read what it shows."""

from html import escape
from itertools import islice

from turbohtml import Comment, Document, Element, Node, PlainText, Text, parse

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
_PARAGRAPH_CHARS = 150
_LEAST_CARDS = 4
_MOST_FALLBACK_NODES = 100
_PLAIN = PlainText(bullet="", layout="strict")


def parse_html(html: str) -> Document:
    """Parse a page, or raise LimitExceeded where elements are nested past our limit."""
    page = parse(html, positions=False, allow_declarative_shadow_roots=False)
    if page.xpath(_NESTED_TO_THE_FULL):
        parse_fragment(html)
    if "<template" in html:
        _place_streamed_parts(page)
        for template in page.select("template:is([shadowrootmode], [shadowroot])"):
            template.insert_adjacent_html("beforebegin", template.inner_html)
    return page


def _place_streamed_parts(page: Document) -> None:
    """Move what React sent late, in hidden boxes, to where its script would put it."""
    slots = {each.attr("id"): each for each in page.select("template[id]")}
    parts = page.select("[id*='S:']:is([hidden], [hidden] *)")
    has_title = page.select_one("h1:not([hidden] *)") is not None
    # A part fills a placeholder ("P:1") within another, or a boundary ("B:1") of the page.
    for kind in ("P:", "B:"):
        for part in parts:
            slot = slots.get((part.attr("id") or "").replace("S:", kind))
            if not slot or not slot.parent or part in slot.ancestors:
                continue
            if kind == "B:":
                # Shops send their suggestions late, below a page that is whole without them.
                if has_title and _is_cards(part):
                    continue
                _drop_fallback(slot)
            slot.insert_before(*part.children)


def _is_cards(part: Element) -> bool:
    """Tell whether a part is linked pictures with next to no text."""
    has_text = part.select_one("pre, table") or any(
        len(each.text) > _PARAGRAPH_CHARS for each in part.select("p")
    )
    return not has_text and min(len(part.select(tag)) for tag in ("a", "img")) >= _LEAST_CARDS


def _drop_fallback(boundary: Element) -> None:
    """Drop "Loading…" and the like, which lasts until the comment that closes the boundary."""
    open_boundaries = 1
    fallback: list[Node] = []
    for node in islice(boundary.next_siblings, _MOST_FALLBACK_NODES):
        if isinstance(node, Comment):
            if node.data.startswith("$"):
                open_boundaries += 1
            elif node.data == "/$":
                open_boundaries -= 1
        if not open_boundaries:
            for each in fallback:
                each.extract()
            return
        fallback.append(node)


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
    """Drop scripts, styles and all else that a reader is never shown as text."""
    for element in list(page.iter_elements(_NEVER_SHOWN)):
        if element.tag != "noscript":
            element.extract()
        elif len(element.text.split()) >= _NOSCRIPT_WORDS:
            element.unwrap()
        else:
            element.replace_with(*_pictures_only_in(element), Text(""))
    for element in list(page.iter_elements(_BOXES)):
        element.append(Text(" "))


def _pictures_only_in(noscript: Element) -> list[Element]:
    """Return its pictures, but for counters and those that a lazy loader's <img> names too."""
    beside = [*islice(noscript.previous_siblings, 2), *islice(noscript.next_siblings, 2)]
    markup = "".join(
        each.html for each in beside if isinstance(each, Element) and _is_picture(each)
    )
    pictures = noscript.select("img[src]:not([width='1'], [width='0'], [style*=none], [hidden])")
    return [each for each in pictures if escape(each.attr("src") or "", quote=False) not in markup]


def _is_picture(element: Element) -> bool:
    return element.tag == "img" or (element.tag == "picture" and bool(element.select_one("img")))


def size_of(node: Node) -> int:
    """Return how many characters of text a node has, but for white space."""
    text = node.text
    return len(text) - text.count(" ") - text.count("\n") - text.count("\t")


def shown_text(node: Node) -> str:
    """Return the text on one line. Blocks part words, so that "<li>a<li>b" is not "ab"."""
    return clean(node.to_text(_PLAIN))
