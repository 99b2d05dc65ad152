"""Read table rows as entries, finding the columns by their headers."""

import re
from typing import NamedTuple

from crawler.extract.lists.anchors import LinkChooser
from crawler.extract.lists.items import ParsedEntry
from crawler.extract.lists.lines import (
    MAX_TITLE_CHARS,
    MarkedText,
    description_after,
    first_line,
    has_separator,
    image_text,
    plain,
    section_name,
    tidy_description,
    without_links,
)
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block
from crawler.extract.lists.titles import (
    TitledLine,
    TitleForm,
    closing_label,
    is_label,
    split_at_title,
)

_NAME = re.compile(
    r"\b(?:name|title|project|tool|library|package|app|company|product|paper)s?\b|名称|项目", re.I
)
_DESCRIPTION = re.compile(
    r"\b(?:desc|about|summary|intro|note|comment|what|purpose|detail)|描述|简介|介绍|说明", re.I
)
_CATEGORY = re.compile(r"\b(?:category|section|group)\b|分类|类别", re.I)
_ADDRESS = re.compile(
    r"\b(?:github|repo|repository|source|code|links?|url|website)\b|地址|链接|仓库", re.I
)
_HOST = re.compile(r"\S+\.\w+")
_SENTENCE = re.compile(r"\S \S+ \S|[\u3040-\u9fff]{6}")

Cells = dict[int | None, MarkedText]


class Columns(NamedTuple):
    """Which column holds what, counted from 0, where a header says so."""

    name: int | None
    description: int | None
    category: int | None
    address: int | None


class TableReader:
    """Reads the rows of a README's tables in order, and remembers their headers."""

    def __init__(self, chooser: LinkChooser) -> None:
        self._chooser = chooser
        self._columns: dict[Element, Columns] = {}
        self._last_category: dict[Element, str] = {}

    def read(self, block: Block) -> list[ParsedEntry]:
        table = next(block.element.iterancestors("table"), block.element)
        if table not in self._columns:
            self._columns[table] = _read_header(table)
        columns = self._columns[table]
        cells: Cells = dict(enumerate(_cells(block.element)))
        # A category is often written once, on the first of its rows.
        if columns.category in cells and (name := section_name(cells.pop(columns.category).text)):
            self._last_category[table] = name
        entry = self._entry(block, cells, columns)
        return [entry._replace(category=self._last_category.get(table))] if entry else []

    def _entry(self, block: Block, cells: Cells, columns: Columns) -> ParsedEntry | None:
        name_column = _name_column(cells, columns)
        if name_column is None:
            return self._logo_entry(block, cells, columns)
        name = cells.pop(name_column)
        titled = split_at_title(name) if name.links else None
        title = titled.title if titled else plain(name.text)[:MAX_TITLE_CHARS].strip()
        link = self._link(block, titled, cells, columns)
        if link is None or not title:
            return None
        if columns.description in cells:
            return ParsedEntry(link, title, tidy_description(cells[columns.description].text))
        if titled and has_separator(titled.rest):
            return ParsedEntry(link, title, description_after(titled.rest))
        others = (
            tidy_description(cell.text) for cell in cells.values() if not _opening_link_text(cell)
        )
        texts = [text for text in others if text]
        is_sole_text = len(texts) == 1 and not titled and not _HOST.fullmatch(texts[0])
        sentences = texts if is_sole_text else filter(_SENTENCE.search, texts)
        return ParsedEntry(link, title, max(sentences, key=len, default=None))

    def _logo_entry(self, block: Block, cells: Cells, columns: Columns) -> ParsedEntry | None:
        """Read a row whose only name is that of a linked picture, beside a description."""
        if not block.links or columns.description not in cells:
            return None
        link = block.links[0]
        title = image_text(link)
        if not title:
            return None
        return ParsedEntry(link, title, tidy_description(cells[columns.description].text))

    def _link(
        self, block: Block, titled: TitledLine | None, cells: Cells, columns: Columns
    ) -> Element | None:
        """Return the name's link, a repository in the address column, or the row's first link."""
        chooser = self._chooser
        own = titled.link if titled else None
        addresses = cells[columns.address].links if columns.address in cells else []
        if not chooser.target(own):
            own = next((link for link in addresses if chooser.target(link)), own)
        if own is None:
            # A description's links are what it mentions, not where the thing is.
            described = cells[columns.description].links if columns.description in cells else []
            others = (link for link in (*addresses, *block.links) if link not in described)
            own = next((link for link in others if link in chooser.anchors), None)
        if own is None and columns.description in cells:
            cell = cells[columns.description]
            is_all_link = len(cell.links) == 1 and not without_links(cell.text)
            own = cell.links[0] if is_all_link else closing_label(cell)
        return chooser.choose(own, block.links)


def _cells(row: Element) -> list[MarkedText]:
    return [first_line(cell) for cell in row if cell.tag in ("td", "th")]


def _opening_link_text(cell: MarkedText) -> str | None:
    titled = split_at_title(cell) if cell.links else None
    return titled.title if titled and titled.form is TitleForm.OPENING_LINK else None


def _read_header(table: Element) -> Columns:
    row = next(table.iter("tr"))
    names = [plain(cell.text) for cell in _cells(row)] if row.find("th") is not None else []

    def column(pattern: re.Pattern[str], *taken: int | None) -> int | None:
        found = (i for i, name in enumerate(names) if i not in taken and pattern.search(name))
        return next(found, None)

    description = column(_DESCRIPTION)
    category = column(_CATEGORY)
    address = column(_ADDRESS, description)
    return Columns(column(_NAME, description, category, address), description, category, address)


def _name_column(cells: Cells, columns: Columns) -> int | None:
    if columns.name in cells and not is_label(_opening_link_text(cells[columns.name]) or "name"):
        return columns.name
    others = {i: cell for i, cell in cells.items() if i != columns.description}
    for i, cell in others.items():
        if (text := _opening_link_text(cell)) and (i == 0 or not is_label(text)):
            return i
    plain_cells = (
        i for i, cell in others.items() if not cell.links and tidy_description(cell.text)
    )
    return next(plain_cells, columns.name if columns.name in cells else None)
