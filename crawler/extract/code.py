"""Make each block of code a plain `<pre><code>`, whatever its highlighter made of it."""

import re
from itertools import count, islice

from turbohtml import Element, Text

from crawler.extract.html import size_of

_LANGUAGE = re.compile(
    r"(?:^| )(?:(?:language|lang|highlight-source|highlight)-|brush: ?|sourceCode )([\w+#-]+)"
)
_NO_LANGUAGE = {"default", "none", "text", "plaintext", "sourceCode"}
# Some highlighters use no <pre>. They give each line a box, or keep white space by a style.
_LINE = (
    "div:is(.line, .code-line, .codeline, .cm-line, .token-line, .crayon-line),"
    " td:is(.blob-code, .line-content, .code-line, .hljs-ln-code, .js-file-line)"
)
_CODE_BOX = re.compile("code|fragment|highlight|syntax|source|listing|cm-content", re.I)
_PREFORMATTED = (
    "code:is([style*='white-space:pre'], [style*='white-space: pre'], :has(br)),"
    " div[style*=mono i]:is([style*='white-space:pre'], [style*='white-space: pre'])"
)
_NUMBER_NAME = re.compile(r"\b(?:lnt?|line[-_]?n(?:o|um)\w*|gutter|lnr)\b|user-select: ?none", re.I)
_NOT_CODE = "button, [role=tooltip], [hidden], .twoslash-popup-container, .line-numbers-rows"
_BUTTON_LABELS = {"copy", "copy code", "copied", "copied!", "copy to clipboard"}
# A highlighter's boxes hold, beside the block and its line numbers, at most a file's name.
_CAPTION_CHARS = 100
_MOST_WRAPPERS = 6


def tidy_code(content: Element) -> None:
    """Rewrite the blocks of code in `content`, without their line numbers, labels and buttons."""
    _mark_numbered_rows(content)
    _wrap_lines(content)
    for block in content.select(_PREFORMATTED):
        if _stands_alone(block) and not block.closest("pre") and not block.select_one("pre"):
            block.wrap(Element("pre"))
    for block in content.select("pre"):
        # Prism gives the name to the code itself, which may be a program's output.
        if _is_named_as_numbers(block) and not block.select_one("code"):
            block.extract()
        else:
            _flatten(block)
    for block in content.select("pre"):
        if content in block.ancestors:
            _drop_labels(block)


def _mark_numbered_rows(content: Element) -> None:
    """Mark as lines of code the rows of a table that are each a number and a line of code."""
    for table in content.select("table:has(code, pre):not(:has(th, table))"):
        rows = [row.select("td") for row in table.select("tr")]
        if len(rows) < 2 or any(len(cells) != 2 for cells in rows):
            continue
        is_numbered = _is_numbers(" ".join(cells[0].text for cells in rows))
        is_code = all(line.select_one("code, pre") for _, line in rows)
        names = _classes(rows[0][0], table, *_wrappers(table)[:1])
        if is_numbered and is_code and (_NUMBER_NAME.search(names) or _CODE_BOX.search(names)):
            for _, line in rows:
                line.attrs["class"] = "code-line"
                for block in line.select("pre"):
                    block.unwrap()


def _wrap_lines(content: Element) -> None:
    """Put a <pre> in place of each box whose children, or whose table's rows, are lines of code."""
    boxes: dict[Element, list[Element]] = {}
    for line in content.select(f":is({_LINE}):not(pre *)"):
        box = line.closest("table") if line.tag == "td" else line.parent
        if isinstance(box, Element):
            boxes.setdefault(box, []).append(line)
    for box, lines in boxes.items():
        # Poems and addresses have lines too.
        if not _CODE_BOX.search(_classes(lines[0], box, *_wrappers(box)[:2])):
            continue
        # A "line" may also be a rule drawn across a box of prose.
        if box.tag != "table" and sum(map(size_of, lines)) <= size_of(box) / 2:
            continue
        box.tag = "pre"
        box.clear()
        for line in lines:
            line.tag = "div"
            # Only no-break spaces can indent a line outside a <pre>.
            for text in [each for each in line.descendants if isinstance(each, Text)]:
                text.data = text.data.replace("\xa0", " ")
            box.append(line)


def _classes(*elements: Element) -> str:
    return " ".join(each.attr("class") or "" for each in elements)


def _stands_alone(element: Element) -> bool:
    """Tell whether an element is a block, and no part of a sentence or a table's row."""
    if element.closest("td, th, a, h1, h2, h3, h4") or element.parent is None:
        return False
    return element.tag == "div" or element.parent.text.strip() == element.text.strip()


def _flatten(block: Element) -> None:
    """Leave only the text of the code in a block, and its language."""
    block.remove(_NOT_CODE)
    # A block of numbers alone may be another block's column, which `_drop_labels` must see.
    if not _is_numbers(block.text):
        for element in filter(_is_named_as_numbers, block.select("span, a, div, td")):
            element.extract()
    _drop_unnamed_numbers(block)
    for row in block.select("tr"):
        cells = row.select("td")
        if len(cells) > 1 and (_is_numbers(cells[0].text) or not cells[0].text.strip()):
            cells[0].extract()
    for line_break in block.select("br"):
        line_break.replace_with(Text("\n"))
    _end_lines(block)
    # One block may hold the same example in two languages, of which the page shows one.
    versions = [each for each in block.select("code[class*=language-]") if each.parent == block]
    if len(versions) < 2 or "".join(each.text for each in versions).strip() != block.text.strip():
        versions = [block]
    block.replace_with(*(_plain_block(each) for each in versions))


def _drop_unnamed_numbers(block: Element) -> None:
    """Drop an element at the start of each line, if they count from 1 and run into the code."""
    lines = block.text.strip("\n").split("\n")
    if len(lines) < 2 or not re.match(r"\s*1[^\W\d]", lines[0]):
        return
    starts = [line.lstrip() for line in lines]
    if all(line.startswith(str(number)) for number, line in enumerate(starts, 1)):
        numbers: list[Element] = []
        for span in block.select("span:not(:has(span))"):
            before = span.previous_sibling
            starts_line = before is None or before.text.endswith("\n")
            if starts_line and span.text.strip() == str(len(numbers) + 1):
                numbers.append(span)
        if len(numbers) == len(lines):
            for span in numbers:
                span.extract()


def _end_lines(block: Element) -> None:
    """End with a line break each line that a box of its own ends on the page."""
    lines = block.select("div, p, li, tr")
    if "\n" not in block.text.strip():
        lines += block.select("span:is(.line, .code-line, .token-line)")
    # Innermost first, so that a box around a line finds it ended.
    for line in reversed(lines):
        following = line.next_sibling
        is_ended = isinstance(following, Text) and following.data.startswith("\n")
        if following is not None and not is_ended and not line.text.endswith("\n"):
            line.append(Text("\n"))


def _plain_block(source: Element) -> Element:
    language = _language(source)
    code = Element("code", {"class": f"language-{language}"} if language else {})
    code.text = source.text
    return Element("pre", children=[code])


def _language(block: Element) -> str | None:
    wrappers = _wrappers(block)[: _MOST_WRAPPERS if block.closest("td") else 2]
    for element in (*block.select("code")[:1], block, *wrappers):
        named = _LANGUAGE.search(element.attr("class") or "")
        stated = element.attr("data-lang") or element.attr("data-language")
        language = stated or (named and named[1]) or block.attr("lang")
        if language:
            return None if language in _NO_LANGUAGE else language
    return None


def _wrappers(block: Element) -> list[Element]:
    return [each for each in islice(block.ancestors, _MOST_WRAPPERS) if isinstance(each, Element)]


def _drop_labels(block: Element) -> None:
    """Drop the line numbers, the language's name and the buttons that lie beside a block."""
    language = (_language(block) or "text").lower()
    labels = _BUTTON_LABELS | {language, "txt"}
    inner = block
    for wrapper in _wrappers(block):
        beside = []
        for each in wrapper.children:
            if each != inner and isinstance(each, Element):
                beside.append(each)
            if len(beside) > _MOST_WRAPPERS:
                return
        numbers = [each for each in beside if _numbers_the_lines(each)]
        others = [each for each in beside if each not in numbers]
        for each in numbers:
            each.extract()
        if sum(len(each.text.strip()) for each in others) > _CAPTION_CHARS:
            return
        for each in others:
            if each.tag in ("span", "div", "button") and each.text.strip().lower() in labels:
                each.extract()
        inner = wrapper


def _numbers_the_lines(element: Element) -> bool:
    """Tell whether an element beside a block is a column with a number for each of its lines."""
    if element.tag not in ("td", "div", "span", "ul"):
        return False
    numbers = " ".join(element.stripped_strings).split()
    if not _is_numbers(" ".join(numbers)):
        return False
    if re.search(r"line|gutter|\bln|user-select", element.html.partition(numbers[0] + "<")[0]):
        return True
    # With no such name, it may be a step's number or a program's output.
    is_column = element.matches("tr:only-child > td:first-child")
    return is_column and (len(numbers) > 1 or element.select_one("pre") is not None)


def _is_named_as_numbers(element: Element) -> bool:
    names = f"{element.attr('class')} {element.attr('style')}"
    return bool(_NUMBER_NAME.search(names)) and _is_numbers(element.text)


def _is_numbers(text: str) -> bool:
    """Tell whether a text is one number, or several that count up."""
    numbers = text.split()
    if not numbers or not numbers[0].isdecimal() or len(numbers[0]) > 6:
        return False
    return all(word == str(n) for word, n in zip(numbers[1:], count(int(numbers[0]) + 1)))
