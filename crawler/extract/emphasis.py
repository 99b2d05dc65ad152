"""Bold and italics as asterisks.

The Markdown writer falls back to HTML tags throughout a page that emphasises any letter outside
ASCII. So emphasis goes through it as placeholders: noncharacters, which no text should hold.
"""

import re

from turbohtml import Element, Node, Text

# Each kind's elements, its opening and closing placeholders, and its Markdown.
_KINDS = (("strong, b", "\ufdd0", "\ufdd1", "**"), ("em, i", "\ufdd2", "\ufdd3", "*"))
_BREAKS_EMPHASIS = "br, p, div, ul, ol, dl, pre, table, blockquote, h1, h2, h3, h4, h5, h6"


def emphasis_to_placeholders(content: Element) -> None:
    for selector, opening, closing, _ in _KINDS:
        # Innermost first, so that an element within one of its own kind can be told.
        for element in reversed(content.select(selector)):
            is_nested = element.parent is not None and element.parent.closest(f"code, {selector}")
            if not is_nested and _can_be_marked(element):
                element.insert(0, Text(opening))
                element.append(Text(closing))
            element.tag = "span"


def placeholders_to_asterisks(markdown: str) -> str:
    # Asterisks count only where they touch their words.
    markdown = re.sub("([\ufdd0\ufdd2]+)([ \xa0]+)", r"\2\1", markdown)
    markdown = re.sub("(?<![ \xa0])([ \xa0]+)([\ufdd1\ufdd3]+)", r"\2\1", markdown)
    for _, opening, closing, mark in _KINDS:
        markdown = markdown.replace(closing + opening, "").replace(opening + closing, "")
        markdown = markdown.replace(opening, mark).replace(closing, mark)
    return markdown


def _can_be_marked(element: Element) -> bool:
    text = element.text
    if not text.strip() or element.select_one(_BREAKS_EMPHASIS):
        return False
    before, after = _text(element.previous_sibling)[-1:], _text(element.next_sibling)[:1]
    # Between punctuation within and a letter without, they would show as asterisks.
    edges = ((before, text[0]), (after, text[-1]))
    return not any(outer.isalnum() and not re.match(r"[\w\s]", inner) for outer, inner in edges)


def _text(node: Node | None) -> str:
    return "" if node is None else node.text
