"""Write a part of a page as GitHub-flavoured Markdown."""

import re
from collections.abc import Callable
from copy import deepcopy
from itertools import islice

from turbohtml import Element, Markdown, Node, Text

from crawler.text.plain_json import plain_json

_STYLE = Markdown(tables=Markdown.Tables(cell_blocks="text"))
_PERMALINK_TEXTS = {"", "#", "¶", "§", "🔗", "\u200b"}
_LANGUAGE = re.compile(
    r"(?:^| )(?:(?:language|lang|highlight-source|highlight)-|brush: ?)([\w+#-]+)"
)
_NO_LANGUAGE = {"default", "none", "text", "plaintext"}
# A highlighter names the language on the block, or on one of the boxes that it puts around it.
_HIGHLIGHTER_DEPTH = 6
_LINE_NUMBERS = ".linenos, .lineno, .linenodiv, .line-numbers-rows, .gutter, .rouge-gutter, .lnt"

# Spans that would multiply a table's size by more than this are ignored.
_MOST_GROWTH = 10

# The Markdown writer falls back to HTML tags throughout a page that emphasises any letter outside
# ASCII. So emphasis goes through it as placeholders: noncharacters, which no text should hold.
# Each kind's elements, its opening and closing placeholders, and its Markdown.
_KINDS = (("strong, b", "\ufdd0", "\ufdd1", "**"), ("em, i", "\ufdd2", "\ufdd3", "*"))
_BREAKS_EMPHASIS = "br, p, div, ul, ol, dl, pre, table, blockquote, h1, h2, h3, h4, h5, h6"


def to_markdown(content: Element, resolve: Callable[[str], str | None]) -> str:
    """`resolve` makes a link absolute, or gives None for one to leave out. Alters `content`."""
    _tidy_code(content)
    for image in content.select("img"):
        # Lazy loaders keep the picture here, and a placeholder in `src`.
        source = image.attr("data-src") or image.attr("data-lazy-src") or image.attr("src")
        if url := source and resolve(source):
            image.attrs["src"] = url
        else:
            image.extract()
    for link in content.select("a[href]"):
        href = link.attr("href") or ""
        link.attrs.pop("title", None)
        is_permalink = "#" in href and link.text.strip() in _PERMALINK_TEXTS
        if (is_permalink or not link.text.strip()) and not link.select_one("img"):
            link.replace_with(Text(" " if link.text.isspace() else ""))
        elif url := resolve(href):
            link.attrs["href"] = url
        else:
            link.unwrap()
    _make_tables_plain(content)
    _emphasis_to_placeholders(content)
    return str(plain_json(_placeholders_to_asterisks(content.to_markdown(_STYLE))))


def _tidy_code(content: Element) -> None:
    """Make each block plain `<pre><code>`, whatever its highlighter made of it."""
    content.remove("td:is(.linenos, .gutter, .rouge-gutter), .lntd:has(.lnt)")
    for block in content.select("pre"):
        block.remove(f"{_LINE_NUMBERS}, button")
        for line_break in block.select("br"):
            line_break.replace_with(Text("\n"))
        for line in block.select("div, p, li"):
            following = line.next_sibling
            is_ended = isinstance(following, Text) and following.data.startswith("\n")
            if following is not None and not (is_ended or line.text.endswith("\n")):
                line.append(Text("\n"))
        language = _language(block)
        code = Element("code", {"class": f"language-{language}"} if language else {})
        code.text = block.text
        block.replace_with(Element("pre", children=[code]))


def _language(block: Element) -> str | None:
    ancestors = islice(block.ancestors, _HIGHLIGHTER_DEPTH if block.closest("td") else 2)
    outer = [each for each in ancestors if isinstance(each, Element)]
    for element in (*block.select("code")[:1], block, *outer):
        named = _LANGUAGE.search(element.attr("class") or "")
        language = (
            element.attr("data-lang") or element.attr("data-language") or (named and named[1])
        )
        if language := language or block.attr("lang"):
            return None if language in _NO_LANGUAGE else language
    return None


def _make_tables_plain(content: Element) -> None:
    # Innermost first, so that what a table still holds is all its own.
    for table in reversed(content.select("table")):
        rows = [row for row in table.select("tr") if row.closest("table") == table]
        is_columns = len(rows) == 1 and not table.select_one("th")
        is_layout = is_columns or table.attr("role") == "presentation"
        if is_layout or table.select_one("pre, table, h1, h2"):
            parts = table.select("caption, thead, tbody, tfoot, tr, th, td")
            for part in [part for part in parts if part.closest("table") == table]:
                part.tag = "div"
            table.tag = "div"
        elif table.select_one("[rowspan], [colspan]"):
            _fill_spans(rows)


def _fill_spans(rows: list[Element]) -> None:
    """A cell is repeated in each row that it spans, and leaves its other columns empty."""
    grid = [row.select("th, td") for row in rows]
    spans = {
        cell: (min(_take_span(cell, "rowspan"), len(rows) - top), _take_span(cell, "colspan"))
        for top, cells in enumerate(grid)
        for cell in cells
    }
    filled = sum(len(cell.html) * high * wide for cell, (high, wide) in spans.items())
    if filled > _MOST_GROWTH * sum(len(cell.html) for cell in spans):
        return
    placed: list[dict[int, Element]] = [{} for _ in rows]
    for top, cells in enumerate(grid):
        column = 0
        for cell in cells:
            while column in placed[top]:
                column += 1
            high, wide = spans[cell]
            for below in range(high):
                placed[top + below][column] = deepcopy(cell) if below else cell
                placed[top + below] |= {column + n: Element("td") for n in range(1, wide)}
    for row, by_column in zip(rows, placed, strict=True):
        row.extend([by_column[column] for column in sorted(by_column)])


def _take_span(cell: Element, name: str) -> int:
    value = (cell.attr(name) or "").strip()
    cell.attrs.pop(name, None)
    return max(int(value), 1) if value.isdecimal() and len(value) < 5 else 1


def _emphasis_to_placeholders(content: Element) -> None:
    for selector, opening, closing, _ in _KINDS:
        # Innermost first, so that an element within one of its own kind can be told.
        for element in reversed(content.select(selector)):
            is_nested = element.parent is not None and element.parent.closest(f"code, {selector}")
            if not is_nested and _can_be_marked(element):
                element.insert(0, Text(opening))
                element.append(Text(closing))
            element.tag = "span"


def _placeholders_to_asterisks(markdown: str) -> str:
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
