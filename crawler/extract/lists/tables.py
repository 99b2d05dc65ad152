"""Read table rows as entries, finding the columns by their headers."""

import re
from typing import NamedTuple

from crawler.extract.lists.entries import Entry, EntryReader, find_lead
from crawler.extract.lists.lines import MAX_TITLE_CHARS, Line, first_line
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block
from crawler.extract.lists.wording import (
    describe,
    has_separator,
    means_source,
    plain,
    section_name,
    tidy,
)

_NAME = re.compile(
    r"\b(?:name|title|project|tool|library|package|app|company|product|paper)s?\b|名称|项目", re.I
)
_DESCRIPTION = re.compile(
    r"\b(?:desc|about|summary|intro|note|comment|what|purpose|detail)|描述|简介|介绍|说明", re.I
)
_CATEGORY = re.compile(r"\b(?:category|section|group)\b|分类|类别", re.I)
_SOURCE = re.compile(r"\b(?:github|repo|repository|source|code|link|url)\b|地址|链接|仓库", re.I)
_SENTENCE = re.compile(r"\S \S+ \S|[\u3040-\u9fff]{6}")


class Columns(NamedTuple):
    name: int | None
    description: int | None
    category: int | None
    source: int | None


class TableReader:
    def __init__(self, entries: EntryReader) -> None:
        self._entries = entries
        self._columns: dict[Element, Columns] = {}
        self._last_category: dict[Element, str] = {}

    def read(self, block: Block) -> list[Entry]:
        table = next(block.element.iterancestors("table"), block.element)
        if table not in self._columns:
            self._columns[table] = _read_header(table)
        columns = self._columns[table]
        cells: dict[int | None, Line] = dict(enumerate(_cells(block.element)))
        # A category is often written once, on the first of its rows.
        if columns.category in cells and (name := section_name(cells.pop(columns.category).text)):
            self._last_category[table] = name
        entry = self._entry(block, cells, columns)
        return [entry._replace(category=self._last_category.get(table))] if entry else []

    def _entry(self, block: Block, cells: dict[int | None, Line], columns: Columns) -> Entry | None:
        name_column = _name_column(cells, columns)
        if name_column is None:
            return None
        name = cells.pop(name_column)
        lead = find_lead(name)
        own_link = lead.link if lead and self._entries.is_outward(lead.link) else None
        link = own_link
        if link is None or not self._entries.target(link):
            link = self._source(block, cells.get(columns.source))
        link = own_link if link is None else link
        title = lead.title if lead else plain(name.text)[:MAX_TITLE_CHARS].strip()
        if link is None or not title:
            return None
        if columns.description in cells:
            return Entry(link, title, tidy(cells[columns.description].text))
        if lead and has_separator(lead.rest):
            return Entry(link, title, describe(lead.rest))
        texts = (tidy(cell.text) or "" for cell in cells.values() if not find_lead(cell))
        return Entry(link, title, max(filter(_SENTENCE.search, texts), key=len, default=None))

    def _source(self, block: Block, cell: Line | None) -> Element | None:
        in_column = (link for link in (cell.links if cell else ()) if self._entries.target(link))
        return next(in_column, self._entries.source_link(block.links))


def _cells(row: Element) -> list[Line]:
    return [first_line(cell) for cell in row if cell.tag in ("td", "th")]


def _read_header(table: Element) -> Columns:
    row = next(table.iter("tr"))
    names = [plain(cell.text) for cell in _cells(row)] if row.find("th") is not None else []

    def column(pattern: re.Pattern[str], *taken: int | None) -> int | None:
        found = (i for i, name in enumerate(names) if i not in taken and pattern.search(name))
        return next(found, None)

    description, category = column(_DESCRIPTION), column(_CATEGORY)
    source = column(_SOURCE, description)
    return Columns(column(_NAME, description, category, source), description, category, source)


def _name_column(cells: dict[int | None, Line], columns: Columns) -> int | None:
    if columns.name in cells:
        return columns.name
    others = {i: cell for i, cell in cells.items() if i != columns.description}
    for i, cell in others.items():
        if (lead := find_lead(cell)) and not means_source(lead.title):
            return i
    return next((i for i, cell in others.items() if not cell.links and tidy(cell.text)), None)
