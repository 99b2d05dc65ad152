"""The results of `search` and `top`."""

from rich.cells import cell_len
from rich.table import Column, Table
from rich.text import Text

from crawler.search.summaries import Row
from crawler.terminal.console import number, show, table, text

WIDEST_NAME = 48
NUMBERS = {
    "novelty": "{:.2f}",
    "lists_gained": "{:+}",
    "stars_gained": "{:+,}",
    "score": "{:.1f}",
    "lists": "{}",
    "stars": "{:,}",
}


def print_ranking(rows: list[Row]) -> None:
    show(ranking(rows))


def ranking(rows: list[Row]) -> Table:
    names = [text(row["repo"] or row["url"], "bold cyan") for row in rows]
    width = min(max(cell_len(name.plain) for name in names), WIDEST_NAME)
    kinds = {row["kind"] for row in rows}
    numbers = [name for name in NUMBERS if name in rows[0] and kinds != {"page"}]
    header = (
        "page" if kinds == {"page"} else "repository or link" if "link" in kinds else "repository"
    )
    result = table(
        Column(header, overflow="fold", min_width=width),
        *(number(name.replace("_", " ")) for name in numbers),
        Column("description", no_wrap=True, ratio=1),
    )
    result.expand = True
    for name, row in zip(names, rows, strict=True):
        result.add_row(name, *(_number(row, column) for column in numbers), _description(row))
    return result


def _number(row: Row, name: str) -> str:
    return "" if row[name] is None or row["kind"] == "page" else NUMBERS[name].format(row[name])


def _description(row: Row) -> Text:
    flag = Text("(archived) " if row["archived"] else "", "yellow")
    said = [row["title"] if row["kind"] == "link" else None, row["description"]]
    description = Text.assemble(flag, text(": ".join(filter(None, said))))
    if matched := row.get("matched"):
        place = text("in " + " › ".join([matched["list"], *matched["section"]]), "dim")
        return Text("\n").join([description, place]) if description else place
    return description
