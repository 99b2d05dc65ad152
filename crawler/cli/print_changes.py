"""Prints the table of `changes`."""

from rich.console import RenderableType
from rich.table import Column, Table

from crawler.changes import Change, ChangeGroup, ChangeRecord, ChangesPage
from crawler.changes.formats import detail_of, name_of_change, spoken_counts
from crawler.cli.console import heading, show, table, text, whole

LEAST_DESCRIPTION = 24
STYLES = {Change.ADDED: "green", Change.REMOVED: "red", Change.GONE: "red"}


def print_changes(page: ChangesPage) -> None:
    parts: list[RenderableType] = [text(spoken_counts(page.counts))]
    for group in page.groups:
        parts.append(heading(f"{group.day} {group.name}") + _counts(group))
        parts.append(_table(group.changes))
    show(*parts)


def _counts(group: ChangeGroup) -> str:
    """Word the counts of a group whose rows don't all fit."""
    if len(group.changes) == sum(group.counts.values()):
        return ""
    return f" ({spoken_counts(group.counts)})"


def _table(records: list[ChangeRecord]) -> Table:
    result = table(
        Column(width=max(map(len, Change))),
        whole(),
        Column(no_wrap=True, ratio=1, width=LEAST_DESCRIPTION),
    )
    result.expand = True
    for record in records:
        change = text(record.change, STYLES.get(record.change, "yellow"))
        result.add_row(change, text(record.repo or record.url, "bold cyan"), text(_about(record)))
    return result


def _about(record: ChangeRecord) -> str:
    """Give an entry's title where its repository's name doesn't, and what was said of it."""
    if record.change == Change.RENAMED:
        return detail_of(record)
    title = name_of_change(record)
    name = (record.repo or record.url).lower()
    said = [] if title.lower() in (name, name.partition("/")[2]) else [title]
    if record.old_url:
        said.append(f"was {record.old_url}")
    elif record.change == Change.REMOVED and record.note:
        said.append(f'"{record.note}"')
    elif record.description:
        said.append(record.description)
    return ": ".join(said)
