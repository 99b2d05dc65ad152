"""What `audit` prints."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Column, Table

from crawler.catalog.discovery.audit import Audit
from crawler.catalog.discovery.summaries import Row
from crawler.printing.console import counted, heading, show, table, text, whole

MOST_UNKNOWNS = 10


def print_audit(audit: Audit) -> None:
    show(*_parts(audit))


def _parts(audit: Audit) -> Iterator[RenderableType]:
    unknown = [row for row in audit.findings if row["finding"] == "unknown"]
    advice = [row for row in audit.findings if row["finding"] == "suggestion"]
    kinds = Counter(row["finding"] for row in audit.problems)
    verdict = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "no problems"
    unchecked = f"; {len(unknown):,} unknown" if unknown else ""
    entries = counted(audit.entries, "entry", "entries")
    yield text(f"{audit.repo}: {entries}; {verdict}{unchecked}", "bold")
    if audit.problems:
        yield heading("Problems")
        yield _findings(audit.problems, "red")
    if unknown:
        yield heading("Could not be checked")
        yield _findings(unknown[:MOST_UNKNOWNS], "yellow")
        if len(unknown) > MOST_UNKNOWNS:
            yield text(f"and {len(unknown) - MOST_UNKNOWNS:,} more, which --json gives", "dim")
    if advice:
        yield heading("Advice only: similar lists also carry")
        suggested = table(whole(), whole(), whole())
        for row in advice:
            suggested.add_row(
                text(row["repo"], "cyan"), text(row["title"]), text(row["detail"], "dim")
            )
        yield suggested


def _findings(rows: list[Row], style: str) -> Table:
    result = table(
        Column(style=style, no_wrap=True), whole("entry"), whole("section"), whole("why")
    )
    for row in rows:
        place = " › ".join(filter(None, (row["page"], *row["section"])))
        entry = text(row["repo"] or row["url"], "cyan")
        result.add_row(row["finding"], entry, text(place), text(row["detail"]))
    return result
