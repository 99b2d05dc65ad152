"""The results of `search` and `top`."""

from rich.cells import cell_len
from rich.table import Column, Table
from rich.text import Text

from crawler.search.summaries import Row
from crawler.terminal.console import number, show, table, text

WIDEST_NAME = 64
NUMBERS = {"novelty": "{:.2f}", "score": "{:.1f}", "lists": "{}", "stars": "{:,}"}


def print_ranking(rows: list[Row]) -> None:
    show(ranking(rows))


def ranking(rows: list[Row]) -> Table:
    names = [text(row["repo"] or row["url"], "bold cyan") for row in rows]
    width = min(max(cell_len(name.plain) for name in names), WIDEST_NAME)
    has_repos = any(row["repo"] for row in rows)
    numbers = [name for name in NUMBERS if name in rows[0] and has_repos]
    result = table(
        Column("repository" if has_repos else "page", overflow="fold", min_width=width),
        *map(number, numbers),
        Column("description", no_wrap=True, ratio=1),
    )
    result.expand = True
    for name, row in zip(names, rows, strict=True):
        result.add_row(name, *(_number(row, column) for column in numbers), _description(row))
    return result


def _number(row: Row, name: str) -> str:
    return "" if row[name] is None or not row["repo"] else NUMBERS[name].format(row[name])


def _description(row: Row) -> Text:
    flag = Text("(archived) " if row["archived"] else "", "yellow")
    return Text.assemble(flag, text(row["description"]))
