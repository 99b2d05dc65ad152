"""A part of a page as GitHub-flavoured Markdown."""

import re
from collections.abc import Callable
from itertools import islice

from turbohtml import Element, Markdown, Text

from crawler.extract.emphasis import emphasis_to_placeholders, placeholders_to_asterisks
from crawler.extract.plain_tables import make_tables_plain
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
    make_tables_plain(content)
    emphasis_to_placeholders(content)
    return str(plain_json(placeholders_to_asterisks(content.to_markdown(_STYLE))))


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
