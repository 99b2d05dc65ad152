"""What `audit` prints."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from rich.console import RenderableType
from rich.text import Text

from crawler.audit.findings import Finding, FindingKind, Report
from crawler.terminal.console import counted, heading, show, text
from crawler.text.times import spoken_duration

MOST_OF_A_KIND = 10


def print_audit(report: Report, *, strict: bool) -> None:
    show(*_parts(report, strict))


def headline(report: Report) -> str:
    kinds = Counter(finding.kind for finding in report.problems)
    verdict = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "no problems"
    others = {
        "unknown": len(report.of_kind(FindingKind.UNKNOWN)),
        "fixed": len(report.fixed),
        "accepted": report.accepted,
    }
    rest = "".join(f"; {count:,} {name}" for name, count in others.items() if count)
    return f"{report.subject}: {counted(report.count, *report.unit)}; {verdict}{rest}"


def age(report: Report) -> str:
    checked = datetime.fromisoformat(report.checked_at)
    when = checked.strftime("%Y-%m-%d %H:%M UTC")
    if not report.is_from_catalog:
        return f"Checked {when}."
    old = spoken_duration(max(time.time() - checked.timestamp(), 0))
    return f"From the catalog: its facts are up to {old} old ({when}). --check asks now."


def explanation(finding: Finding) -> str:
    since = f", since {finding.since[:10]}" if finding.since else ""
    successors = f"; listed beside it: {', '.join(finding.successors)}"
    return f"{finding.detail}{since}{successors if finding.successors else ''}"


def _parts(report: Report, strict: bool) -> Iterator[RenderableType]:
    yield text(headline(report), "bold")
    yield text(age(report), "dim")
    for title, findings, style, is_whole in (
        ("Fixed", report.fixed, "green", True),
        ("Problems", report.problems, "red", True),
        ("Could not be checked", report.of_kind(FindingKind.UNKNOWN), "yellow", strict),
        ("Advice only: long without a push", report.of_kind(FindingKind.STALE), "blue", False),
    ):
        if findings:
            yield heading(title)
            shown = findings if is_whole else findings[:MOST_OF_A_KIND]
            for finding in shown:
                yield from _lines(finding, style)
            if more := len(findings) - len(shown):
                yield text(f"and {more:,} more, which --json gives", "dim")
    if suggestions := report.of_kind(FindingKind.SUGGESTION):
        yield heading("Advice only: similar lists also carry")
        places: dict[str, list[Finding]] = {}
        for finding in suggestions:
            link = finding.link
            place = " › ".join(link.section) or "the top"
            places.setdefault(f"{link.location or ''} [{place}]", []).append(finding)
        for place, findings in places.items():
            yield text(place, "dim")
            yield from (Text(finding.paste or "") for finding in findings)


def _lines(finding: Finding, style: str) -> Iterator[Text]:
    link = finding.link
    place = "" if link.line else " › ".join(filter(None, (link.page, *link.section)))
    is_about_repo = finding.kind in (FindingKind.RENAMED, FindingKind.ARCHIVED, FindingKind.STALE)
    parts = (
        text(link.line and link.location),
        Text(f"{finding.kind:10}", style),
        text(finding.repo if is_about_repo else link.url, "cyan"),
        text(place and f"[{place}]", "dim"),
        text(explanation(finding)),
    )
    yield Text(" ").join(filter(None, parts))
    yield from (Text("  on ").append(text(page)) for page in finding.pages)
