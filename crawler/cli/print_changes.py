"""The table of `changes`."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.table import Column, Table

from crawler.changes import Change, ChangeRecord
from crawler.changes.formats import by_day_and_list, detail_of
from crawler.cli.console import heading, show, table, text, whole

LEAST_DESCRIPTION = 24
STYLES = {Change.ADDED: "green", Change.REMOVED: "red", Change.GONE: "red"}


def print_changes(records: Sequence[ChangeRecord]) -> None:
    parts: list[RenderableType] = []
    for day, groups in by_day_and_list(records).items():
        for group, changes in groups.items():
            title = heading(f"{day} {group}")
            parts += [title if parts else title[1:], _table(changes)]
    show(*parts)


def _table(records: Sequence[ChangeRecord]) -> Table:
    result = table(
        Column(width=max(map(len, Change))),
        whole(),
        Column(no_wrap=True, ratio=1, width=LEAST_DESCRIPTION),
    )
    result.expand = True
    for record in records:
        if record.change == Change.RENAMED:
            about = detail_of(record)
        else:
            title = None if record.repo else record.title
            about = ": ".join(filter(None, (title, record.description)))
        change = text(record.change, STYLES.get(record.change, "yellow"))
        result.add_row(change, text(record.repo or record.url, "bold cyan"), text(about))
    return result
