"""The table of `changes`."""

from collections.abc import Sequence

from rich.table import Column

from crawler.changes import Change, ChangeRecord
from crawler.changes.record import predicate_of
from crawler.terminal.console import show, table, text, whole

STYLES = {Change.ADDED: "green", Change.REMOVED: "red", Change.GONE: "red"}


def print_changes(records: Sequence[ChangeRecord]) -> None:
    result = table(
        Column("day (UTC)", no_wrap=True),
        whole("what"),
        whole("change"),
        Column("description", no_wrap=True, ratio=1),
    )
    result.expand = True
    for record in records:
        title = None if record.repo or record.change == Change.RENAMED else record.title
        result.add_row(
            record.at[:10],
            text(record.repo or record.url, "bold cyan"),
            text(predicate_of(record), STYLES.get(record.change, "yellow")),
            text(": ".join(filter(None, (title, record.description)))),
        )
    show(result)
