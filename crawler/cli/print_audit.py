"""What `audit` prints."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Column
from rich.text import Text

from crawler.audit.catalog_audit import Audit
from crawler.search.summaries import Row
from crawler.terminal.console import counted, heading, show, table, text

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
        yield from _findings(audit.problems, "red")
    if unknown:
        yield heading("Could not be checked")
        yield from _findings(unknown[:MOST_UNKNOWNS], "yellow")
        if len(unknown) > MOST_UNKNOWNS:
            yield text(f"and {len(unknown) - MOST_UNKNOWNS:,} more, which --json gives", "dim")
    if advice:
        yield heading("Advice only: similar lists also carry")
        suggested = table(Column(no_wrap=True), Column(no_wrap=True, ratio=1))
        suggested.expand = True
        for row in advice:
            suggested.add_row(text(row["repo"], "cyan"), text(row["title"]))
        yield suggested


def _findings(rows: list[Row], style: str) -> Iterator[Text]:
    for row in rows:
        place = " › ".join(filter(None, (row["page"], *row["section"])))
        parts = (
            Text(f"{row['finding']:10}", style),
            text(row["repo"] or row["url"], "cyan"),
            text(place and f"[{place}]", "dim"),
            text(row["detail"]),
        )
        yield Text(" ").join(filter(None, parts))
