"""Reads seeds from the command line, from a script, and from a file as people save it."""

import csv
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from crawler.errors import BadUsage
from crawler.text.bodies import decode_html

# Turns a piece of text into a seed, or gives None if it is not one.
Parse = Callable[[str], str | None]

_IGNORED_LINE = re.compile(r"""[\s"]*(#(?![,;\t])|//\s|```)|[-=*_|:,;"\s]*$""")
_TRAILING_COMMENT = re.compile(r"\s(#|//\s).*", re.S)
_BULLET = re.compile(r"(?:(?:[-*+•>]|\d+[.)]|\[[ xX]\])\s+)+")
_IMAGE = re.compile(r"!\[[^\]]*\]\([^)]*\)")
_LINK_TARGET = re.compile(r"\]\(\s*<?((?:[^\s()<>]|\([^\s()]*\))+)")
_URL = re.compile(r"https?://(?:[^\s<>\"`()|]|\([^\s()]*\))+", re.I)
_DESCRIPTION = re.compile(r"\s+[-–—]\s.*|:\s.*|\s+\(.*", re.S)
_QUOTES = "\"'`*<>“”‘’"
_INVISIBLE = re.compile(r"[\ufeff\u200b\u200e\u200f\u2060\x00\x1a]")
_HTML_COMMENT = re.compile(r"<!--.*?-->", re.S)
# Words that head a column of seeds, the likeliest first.
_COLUMN_WORDS = [
    re.compile(word)
    for word in ("seeds?", "repo(s|sitory|sitories)?", "urls?", "links?", "github", "(web)?sites?")
]
_MAX_TITLE_ROWS = 10
_DELIMITERS = "\t,;|"


def read_seeds(
    seeds: str | Iterable[str] | None,
    seeds_file: str | os.PathLike[str] | None,
    parse: Parse,
    expected: str,
) -> list[str]:
    """Return the seeds, each once and in order.

    `seeds` is one string with commas between the seeds, or a list with one seed an item.
    `parse` turns a candidate into a seed, or None if it is not one. `expected` says what a seed
    looks like, for error messages.
    """
    found: list[str] = []
    if seeds is not None:
        found += _from_argument(seeds, parse, expected)
    if seeds_file is not None:
        if not isinstance(seeds_file, str | os.PathLike):
            raise BadUsage(f"seeds_file is {seeds_file!r:.200}: expected the name of a file")
        found += _from_file(os.fspath(seeds_file), parse, expected)
    return list(dict.fromkeys(found))


def _from_argument(seeds: str | Iterable[str], parse: Parse, expected: str) -> Iterator[str]:
    given = seeds.split(",") if isinstance(seeds, str) else seeds
    items = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(item, str) for item in items):
        raise BadUsage(f"seeds is {seeds!r:.200}: expected a string or a list of strings")
    values = [item.strip() for item in items if item.strip()]
    if not values:
        raise BadUsage(f"seeds is empty: expected {expected}")
    for value in values:
        seed = parse(value)
        if not seed:
            raise BadUsage(f"seeds: can't read {value!r:.200}: expected {expected}")
        yield seed


def _from_file(name: str, parse: Parse, expected: str) -> list[str]:
    text = _HTML_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), _read_text(name))
    lines = re.split(r"\r*\n|\r", _INVISIBLE.sub("", text))
    seeds: list[str] = []
    for line, candidate in _candidates(lines, parse):
        found = _seeds_in(candidate, parse)
        if found is None:
            value = (candidate or lines[line - 1]).strip()
            raise BadUsage(f"{name}, line {line}: can't read {value!r:.200}: expected {expected}")
        seeds += found
    if not seeds:
        raise BadUsage(f"seeds_file {name} has no seeds: expected {expected}, one a line")
    return seeds


def _read_text(name: str) -> str:
    if not name.strip():
        raise BadUsage("seeds_file is empty: expected the name of a file")
    try:
        data = Path(name).expanduser().read_bytes()
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", error)
        raise BadUsage(f"seeds_file {name} can't be read: {reason}") from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise BadUsage(f"seeds_file {name} is a spreadsheet or an archive: save it as CSV or text")
    return decode_html(data, None)


# One line or cell, among bullets, links and comments


def _seeds_in(text: str, parse: Parse) -> list[str] | None:
    """Return the seeds of one line or cell, or None if it can't be read."""
    text = text.strip()
    if bullet := _BULLET.match(text):
        text = text[bullet.end() :]
    if targets := _LINK_TARGET.findall(_IMAGE.sub("", text)):
        if all(target.startswith("#") for target in targets):
            return []  # A table of contents.
        return _first_seed([target for target in targets if not target.startswith("#")], parse)
    whole = _TRAILING_COMMENT.sub("", text)
    text = _DESCRIPTION.sub("", whole)
    # A comma inside a URL is part of it, unless another URL follows.
    separators = r"\s+|[,;](?=\s|$|https?://)" if "://" in text else r"[\s,;]+"
    words = [word.strip(_QUOTES) for word in re.split(separators, text) if word]
    if words and (len(words) == 1 or all("/" in word or "." in word for word in words)):
        seeds = [seed for word in words if (seed := parse(word))]
        if len(seeds) == len(words) and (text == whole or "/" in text or "://" not in whole):
            return seeds
    return _first_seed([url.rstrip(".,;:*") for url in _URL.findall(whole)], parse)


def _first_seed(candidates: list[str], parse: Parse) -> list[str] | None:
    return next(([seed] for seed in map(parse, candidates) if seed), None)


# The column of seeds in a CSV, a TSV or a Markdown table


class _Candidate(NamedTuple):
    line: int
    text: str


class _TableRow(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def _list_items(lines: list[str]) -> list[_Candidate]:
    numbered = (_Candidate(number, line) for number, line in enumerate(lines, 1))
    return [candidate for candidate in numbered if not _IGNORED_LINE.match(candidate.text)]


def _candidates(lines: list[str], parse: Parse) -> list[_Candidate]:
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


def _header(rows: list[_TableRow], parse: Parse) -> _TableRow | None:
    """Return the last row above the data that names a column of seeds. Others are titles."""
    header = None
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        named = _named_columns(row)
        if not any(_is_seed(cell, parse) for cell in row.cells):
            if named:
                header = row
            continue
        # "Stars/month" has the shape of a seed, so see whether the named column holds real ones.
        if named and header is None and not any("://" in cell for cell in row.cells):
            below = [_is_seed(other.cell(named[0]), parse) for other in rows[index + 1 :]]
            return row if below and all(below) else None
        break
    return header


def _unnamed_table_cells(rows: list[_TableRow], parse: Parse) -> list[_Candidate] | None:
    if _width(rows) < 2 or any(_BULLET.match(row.cells[0]) for row in rows):
        return None
    cells = [cell for row in rows for cell in row.cells if cell]
    if len(rows) == 1 or all(_is_seed(cell, parse) for cell in cells):
        return None  # Several seeds a line.
    has_header = not any(re.search("[/.]", cell) for cell in rows[0].cells)
    return _best_column(rows[has_header:], [], parse)


def _rows(lines: list[str], delimiter: str, quote: str | None = '"') -> list[_TableRow]:
    reader = csv.reader(
        (f"{line}\n" for line in [*lines, ""]),
        delimiter=delimiter,
        quotechar=quote,
        skipinitialspace=True,
    )
    rows = []
    start = 1
    try:
        for cells in reader:
            if cells and not _IGNORED_LINE.match(lines[start - 1]):
                rows.append(_TableRow(start, [cell.strip() for cell in cells]))
            start = reader.line_num + 1
        # Unless the blank line that we added came out, a stray quote has swallowed the rest.
        if not cells:
            return rows
    except csv.Error:
        pass
    return _rows(lines, delimiter, quote=None) if quote else []


def _is_seed(cell: str, parse: Parse) -> bool:
    # A bare word can pass for a host name, and is far likelier to be a heading.
    return bool(re.search("[/.]", cell) and _seeds_in(cell, parse))


def _named_columns(row: _TableRow) -> list[int]:
    """Return the columns that this row names as seeds, the likeliest first."""
    ranks = {}
    for column, cell in enumerate(row.cells):
        words = re.findall(r"[^\s_*:-]+", cell.lower())
        known = [rank for rank, name in enumerate(_COLUMN_WORDS) if any(map(name.fullmatch, words))]
        # Alone on its line, "bad repo" is a mistake and not a heading.
        if known and len(words) <= (3 if len(row.cells) > 1 else len(known)):
            ranks[column] = known[0]
    return sorted(ranks, key=lambda column: ranks[column])


def _width(rows: list[_TableRow]) -> int:
    return min((len(row.cells) for row in rows), default=0)


def _best_column(rows: list[_TableRow], named: list[int], parse: Parse) -> list[_Candidate]:
    """Of the named columns, or of all if none is, take the one with the most seeds."""

    def seed_counts(column: int) -> tuple[int, int]:
        seeds = [row.cell(column) for row in rows if _is_seed(row.cell(column), parse)]
        return len(seeds), 0 if named else sum("://" in seed for seed in seeds)

    best = max(named or range(max(len(row.cells) for row in rows)), key=seed_counts)
    return [_Candidate(row.line, row.cell(best)) for row in rows]
