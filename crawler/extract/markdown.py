"""Write a part of a page as GitHub-flavoured Markdown."""

import re
from collections.abc import Callable
from copy import deepcopy

from turbohtml import Element, Markdown, Node, Text

from crawler.extract.code import tidy_code
from crawler.extract.notation import FORMULA, mark_written_formulas
from crawler.text.plain_json import plain_json

_STYLE = Markdown(tables=Markdown.Tables(cell_blocks="text"))
# The last are the private characters of icon fonts.
_PERMALINK_TEXT = re.compile("[#¶§🔗⚓\u200b\ue000-\uf8ff]?\ufe0f?")
# Spans that would multiply a table's size by more than this are ignored.
_MOST_GROWTH = 10
# The Markdown writer falls back to HTML tags throughout a page that emphasises any letter outside
# ASCII. So emphasis goes through it as placeholders: noncharacters, which no text should hold.
# Each kind's elements, its opening and closing placeholders, and its Markdown.
_EMPHASES = (("strong, b", "\ufdd0", "\ufdd1", "**"), ("em, i", "\ufdd2", "\ufdd3", "*"))
_VERBATIM = re.compile("\ufdd4\\d+\ufdd5")
_BLOCKS = "p, div, ul, ol, dl, pre, table, blockquote, h1, h2, h3, h4, h5, h6"


def to_markdown(content: Element, resolve: Callable[[str], str | None]) -> str:
    """Return `content`, which this alters, as Markdown.

    `resolve` makes a link absolute, or gives None for one to leave out.
    """
    tidy_code(content)
    mark_written_formulas(content)
    _tidy_text(content)
    _resolve_pictures(content, resolve)
    _resolve_links(content, resolve)
    _make_tables_plain(content)
    _emphasis_to_placeholders(content)
    verbatim = _verbatim_to_placeholders(content)
    markdown = _placeholders_to_asterisks(content.to_markdown(_STYLE))
    markdown = _VERBATIM.sub(lambda match: verbatim.get(match[0], ""), markdown)
    # A rule at either end parted the text from a menu that is no longer there.
    return str(plain_json(markdown.removeprefix("---\n\n").removesuffix("\n\n---")))


def _verbatim_to_placeholders(content: Element) -> dict[str, str]:
    """Stand in for what the writer must not escape, and return the text of each placeholder."""
    verbatim: dict[str, str] = {}

    def placeholder(text: str) -> Text:
        key = f"\ufdd4{len(verbatim)}\ufdd5"
        verbatim[key] = text
        return Text(key)

    for formula in content.select(FORMULA):
        tex = formula.text
        if formula.closest("td, th"):
            tex = tex.replace("|", "\\|")
        formula.replace_with(placeholder(tex))
    # Markdown has no sign for these, but takes HTML. A footnote's link needs none.
    for script in content.select("sup, sub"):
        if script.text.strip() and not script.select_one(f"a[href], {_BLOCKS}"):
            script.insert(0, placeholder(f"<{script.tag}>"))
            script.append(placeholder(f"</{script.tag}>"))
    return verbatim


def _tidy_text(content: Element) -> None:
    """Put into plain text what the writer would garble or run together."""
    for element in content.select("tt"):
        element.tag = "span" if element.select_one(f"a[href], {_BLOCKS}") else "code"
    for tag, word in (("sup", "super"), ("sub", "sub")):
        styled = f"[style*='vertical-align:{word}'], [style*='vertical-align: {word}']"
        for span in content.select(f"span:is(.{word}script, {styled}):not(:has(sup, sub))"):
            span.tag = tag
    for script in content.select("code :is(sup, sub)"):
        text = script.text if script.text.isalnum() else f"({script.text})"
        script.replace_with(Text(("^" if script.tag == "sup" else "_") + text))
    for line_break in content.select("br"):
        if _starts_a_line(line_break):
            line_break.extract()
    content.remove("rp")
    for reading in content.select("rt"):
        reading.replace_with(Text(f"({reading.text})"))
    # The writer spells a no-break space as an entity.
    if "\xa0" in content.text:
        for node in content.descendants:
            if isinstance(node, Text) and "\xa0" in node.data and not node.closest("pre"):
                node.data = node.data.replace("\xa0", " ")


def _starts_a_line(line_break: Element) -> bool:
    """Tell whether a <br> only adds space, which the writer would spell as a backslash."""
    for node in line_break.previous_siblings:
        if isinstance(node, Element):
            return node.matches(f"br, {_BLOCKS}")
        if isinstance(node, Text) and node.data.strip():
            return False
    return isinstance(line_break.parent, Element) and line_break.parent.matches(f"body, {_BLOCKS}")


def _resolve_pictures(content: Element, resolve: Callable[[str], str | None]) -> None:
    for image in content.select("img"):
        # Lazy loaders keep the picture elsewhere, and a placeholder in `src`.
        names = ("data-src", "data-lazy-src", "data-original", "src")
        sources = [image.attr(name) for name in names]
        picture = image.closest("picture") or image
        for each in (image, picture.select_one("source") or image):
            sources += (each.attr("srcset") or each.attr("data-srcset") or "").split()[:1]
        urls = (resolve(source.removesuffix(",")) for source in sources if source)
        if url := next(filter(None, urls), None):
            image.attrs["src"] = url
        else:
            image.extract()


def _resolve_links(content: Element, resolve: Callable[[str], str | None]) -> None:
    for link in content.select("a[href]"):
        href = link.attr("href") or ""
        link.attrs.pop("title", None)
        text = link.text
        is_permalink = "#" in href and _PERMALINK_TEXT.fullmatch(text.strip())
        if (is_permalink or not text.strip()) and not link.select_one("img"):
            link.replace_with(Text(" " if text.isspace() else ""))
            continue
        url = resolve(href)
        is_own_heading = href.startswith("#") and _is_whole_heading(link)
        if url and not is_own_heading and not link.select_one("pre"):
            link.attrs["href"] = url
        else:
            link.unwrap()


def _is_whole_heading(link: Element) -> bool:
    heading = link.closest("h1, h2, h3, h4, h5, h6") or link.select_one("h1, h2, h3, h4, h5, h6")
    return heading is not None and heading.text.strip() == link.text.strip()


def _make_tables_plain(content: Element) -> None:
    """Make tables fit Markdown's, which are plain grids with one line a cell."""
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
    """Repeat a cell in each row that it spans, and leave its other columns empty."""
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
    for selector, opening, closing, _ in _EMPHASES:
        # Innermost first, so that an element within one of its own kind can be told.
        for element in reversed(content.select(selector)):
            is_nested = element.parent is not None and element.parent.closest(f"code, {selector}")
            if not is_nested and _can_be_marked(element):
                element.insert(0, Text(opening))
                element.append(Text(closing))
            element.tag = "span"


def _placeholders_to_asterisks(markdown: str) -> str:
    # Asterisks count only where they touch their words.
    markdown = re.sub("([\ufdd0\ufdd2]+)( +)", r"\2\1", markdown)
    markdown = re.sub("(?<! )( +)([\ufdd1\ufdd3]+)", r"\2\1", markdown)
    for _, opening, closing, mark in _EMPHASES:
        markdown = markdown.replace(closing + opening, "").replace(opening + closing, "")
        markdown = markdown.replace(opening, mark).replace(closing, mark)
    return markdown


def _can_be_marked(element: Element) -> bool:
    """Tell whether Markdown would read asterisks around an element as emphasis."""
    text = element.text
    if not text.strip() or element.select_one(f"br, {_BLOCKS}"):
        return False
    before = _text(element.previous_sibling)[-1:]
    after = _text(element.next_sibling)[:1]
    # Between punctuation within and a letter without, they would show as asterisks.
    edges = ((before, text[0]), (after, text[-1]))
    return not any(outer.isalnum() and not re.match(r"[\w\s]", inner) for outer, inner in edges)


def _text(node: Node | None) -> str:
    return "" if node is None else node.text
