"""Prints results. Text from pages is never read as markup or as an escape code."""

import sys
from io import StringIO

from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from crawler.storage.files import OutputFile
from crawler.text import clean

# A pipe has no width, and a name cut short is of no use to grep.
PIPE_WIDTH = 160


def show(*parts: RenderableType) -> None:
    """Print tables and text on standard output."""
    drawn = StringIO()
    if sys.stdout.isatty():
        console = Console(file=drawn, force_terminal=True)
    else:
        console = Console(file=drawn, width=PIPE_WIDTH)
    for part in parts:
        # The terminal wraps plain lines itself, which keeps a URL in one piece.
        console.print(part, markup=False, highlight=False, soft_wrap=isinstance(part, Text))
    lines = "".join(f"{line.rstrip()}\n" for line in drawn.getvalue().splitlines())
    with OutputFile(None).open() as out:
        out.write(lines.encode(sys.stdout.encoding, "replace"))


def text(value: object, style: str = "") -> Text:
    return Text("" if value is None else clean(str(value)), style)


def heading(title: str) -> Text:
    return Text("\n").append(clean(title), "bold")


def table(*columns: Column) -> Table:
    has_header = any(column.header for column in columns)
    return Table(*columns, box=None, pad_edge=False, show_header=has_header, header_style="dim")


def whole(header: str = "") -> Column:
    """Return a column whose text is never cut."""
    return Column(header, overflow="fold")


def number(header: str = "") -> Column:
    return Column(header, justify="right", no_wrap=True)
