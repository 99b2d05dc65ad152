"""Find the column of seeds in a CSV, a TSV or a Markdown table."""

import csv
import re
from typing import NamedTuple

from crawler.seeds.lines import BULLET, IGNORED_LINE, Parse, seeds_in

# Words that head a column of seeds, the likeliest first.
_COLUMN_WORDS = [
    re.compile(word)
    for word in ("seeds?", "repo(s|sitory|sitories)?", "urls?", "links?", "github", "(web)?sites?")
]
_MAX_TITLE_ROWS = 10
_DELIMITERS = "\t,;|"


class _Candidate(NamedTuple):
    line: int
    text: str


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def _list_items(lines: list[str]) -> list[_Candidate]:
    numbered = (_Candidate(number, line) for number, line in enumerate(lines, 1))
    return [candidate for candidate in numbered if not IGNORED_LINE.match(candidate.text)]


def candidates(lines: list[str], parse: Parse) -> list[_Candidate]:
    """Return the seed column of a CSV, TSV or Markdown table, or else the lines of a list."""
    tables = [_rows(lines, delimiter) for delimiter in _DELIMITERS]
    rows = max(tables, key=lambda rows: (sum(len(row.cells) > 1 for row in rows), _width(rows)))
    header = _header(rows, parse)
    if header is None:
        return _unnamed_table_cells(rows, parse) or _list_items(lines)
    # Files joined end to end repeat their header.
    body = [row for row in rows if row.line > header.line and row.cells != header.cells]
    if len(header.cells) == 1:
        return [_Candidate(row.line, lines[row.line - 1]) for row in body]
    return _best_column(body, _named_columns(header), parse)


def _header(rows: list[_Row], parse: Parse) -> _Row | None:
    """Return the last row above the data that names a column of seeds. Others are titles."""
    header = None
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        named = _named_columns(row)
        if not any(_is_seed(cell, parse) for cell in row.cells):
            header = row if named else header
            continue
        # "Stars/month" has the shape of a seed, so see whether the named column holds real ones.
        if named and header is None and not any("://" in cell for cell in row.cells):
            below = [_is_seed(other.cell(named[0]), parse) for other in rows[index + 1 :]]
            return row if below and all(below) else None
        break
    return header


def _unnamed_table_cells(rows: list[_Row], parse: Parse) -> list[_Candidate] | None:
    if _width(rows) < 2 or any(BULLET.match(row.cells[0]) for row in rows):
        return None
    cells = [cell for row in rows for cell in row.cells if cell]
    if len(rows) == 1 or all(_is_seed(cell, parse) for cell in cells):
        return None  # Several seeds a line.
    has_header = not any(re.search("[/.]", cell) for cell in rows[0].cells)
    return _best_column(rows[has_header:], [], parse)


def _rows(lines: list[str], delimiter: str, quote: str | None = '"') -> list[_Row]:
    reader = csv.reader(
        (f"{line}\n" for line in [*lines, ""]),
        delimiter=delimiter,
        quotechar=quote,
        skipinitialspace=True,
    )
    rows, start = [], 1
    try:
        for cells in reader:
            if cells and not IGNORED_LINE.match(lines[start - 1]):
                rows.append(_Row(start, [cell.strip() for cell in cells]))
            start = reader.line_num + 1
        # Unless the blank line that we added came out, a stray quote has swallowed the rest.
        if not cells:
            return rows
    except csv.Error:
        pass
    return _rows(lines, delimiter, quote=None) if quote else []


def _is_seed(cell: str, parse: Parse) -> bool:
    # A bare word can pass for a host name, and is far likelier to be a heading.
    return bool(re.search("[/.]", cell) and seeds_in(cell, parse))


def _named_columns(row: _Row) -> list[int]:
    """Return the columns that this row names as seeds, the likeliest first."""
    ranks = {}
    for column, cell in enumerate(row.cells):
        words = re.findall(r"[^\s_*:-]+", cell.lower())
        known = [rank for rank, name in enumerate(_COLUMN_WORDS) if any(map(name.fullmatch, words))]
        # Alone on its line, "bad repo" is a mistake and not a heading.
        if known and len(words) <= (3 if len(row.cells) > 1 else len(known)):
            ranks[column] = known[0]
    return sorted(ranks, key=lambda column: ranks[column])


def _width(rows: list[_Row]) -> int:
    return min((len(row.cells) for row in rows), default=0)


def _best_column(rows: list[_Row], named: list[int], parse: Parse) -> list[_Candidate]:
    """Of the named columns, or of all if none is, take the one with the most seeds."""

    def merit(column: int) -> tuple[int, int]:
        seeds = [row.cell(column) for row in rows if _is_seed(row.cell(column), parse)]
        return len(seeds), 0 if named else sum("://" in seed for seed in seeds)

    best = max(named or range(max(len(row.cells) for row in rows)), key=merit)
    return [_Candidate(row.line, row.cell(best)) for row in rows]
