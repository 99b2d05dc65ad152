"""Make a page's tables fit Markdown's, which are plain grids with one line a cell."""

from copy import deepcopy

from turbohtml import Element

# Spans that would multiply a table's size by more than this are ignored.
_MOST_GROWTH = 10


def make_tables_plain(content: Element) -> None:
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
