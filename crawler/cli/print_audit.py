"""Prints an audit for people, and under GitHub Actions as annotations and a job summary."""

import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from html import escape
from pathlib import Path

from rich.text import Text

from crawler.audit.findings import Finding, FindingKind, Report
from crawler.cli.console import heading, show, text
from crawler.storage.files import storage_errors
from crawler.text import clean, counted
from crawler.text.times import spoken_duration

# How many findings of a kind that does not fail the audit are printed.
MOST_OF_A_KIND = 10
# GitHub drops a summary of more than 1 MiB.
MOST_SUMMARY_BYTES = 900_000


def print_audit(report: Report, *, strict: bool) -> None:
    unknown = report.of_kind(FindingKind.UNKNOWN)
    stale = report.of_kind(FindingKind.STALE)
    show(
        text(_headline(report), "bold"),
        text(_age(report), "dim"),
        *_group("Fixed", report.fixed, "green"),
        *_group("Problems", report.problems, "red"),
        *_group("Could not be checked", unknown, "yellow", most=None if strict else MOST_OF_A_KIND),
        *_group("Advice only: long without a push", stale, "blue", most=MOST_OF_A_KIND),
        *_suggestions(report.of_kind(FindingKind.SUGGESTION)),
    )


def _headline(report: Report) -> str:
    kinds = Counter(finding.kind for finding in report.problems)
    verdict = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "no problems"
    others = {
        "unknown": len(report.of_kind(FindingKind.UNKNOWN)),
        "fixed": len(report.fixed),
        "accepted": report.accepted,
    }
    rest = "".join(f"; {count:,} {name}" for name, count in others.items() if count)
    return f"{report.subject}: {counted(report.count, *report.unit)}; {verdict}{rest}"


def _age(report: Report) -> str:
    checked = datetime.fromisoformat(report.checked_at)
    when = checked.strftime("%Y-%m-%d %H:%M UTC")
    if not report.is_from_catalog:
        return f"Checked {when}."
    old = spoken_duration(max(time.time() - checked.timestamp(), 0))
    return f"From the catalog: its facts are up to {old} old ({when}). --check asks now."


def _explanation(finding: Finding) -> str:
    explanation = finding.detail
    if finding.since:
        explanation += f", since {finding.since[:10]}"
    if finding.successors:
        explanation += f"; listed beside it: {', '.join(finding.successors)}"
    return explanation


def _group(
    title: str, findings: list[Finding], style: str, most: int | None = None
) -> Iterator[Text]:
    if findings:
        yield heading(title)
    for finding in findings[:most]:
        yield _line(finding, style)
        for page in finding.pages:
            yield Text("  on ").append(text(page))
    if most and len(findings) > most:
        yield text(f"and {len(findings) - most:,} more, which --json gives", "dim")


def _line(finding: Finding, style: str) -> Text:
    link = finding.link
    place = "" if link.line else " › ".join(filter(None, (link.page, *link.section)))
    is_about_repo = finding.kind in (FindingKind.RENAMED, FindingKind.ARCHIVED, FindingKind.STALE)
    parts = (
        text(link.line and link.location),
        Text(f"{finding.kind:10}", style),
        text(finding.repo if is_about_repo else link.url, "cyan"),
        text(place and f"[{place}]", "dim"),
        text(_explanation(finding)),
    )
    return Text(" ").join(filter(None, parts))


def _suggestions(suggestions: list[Finding]) -> Iterator[Text]:
    if suggestions:
        yield heading("Advice only: similar lists also carry")
    lines_by_place = defaultdict(list)
    for finding in suggestions:
        section = " › ".join(finding.link.section) or "the top"
        lines_by_place[f"{finding.link.location or ''} [{section}]"].append(finding.paste or "")
    for place, lines in lines_by_place.items():
        yield text(place, "dim")
        yield from map(Text, lines)


# GitHub Actions


def report_to_actions(report: Report, *, strict: bool) -> None:
    """Write annotations and a job summary, if this is a step of a workflow."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    # The runner reads standard error too, and standard output may be `--json`.
    for finding in report.findings:
        if finding.kind != FindingKind.SUGGESTION:
            print(_annotation(finding, strict), file=sys.stderr)
    if name := os.environ.get("GITHUB_STEP_SUMMARY"):
        with storage_errors(Path(name)), Path(name).open("a", encoding="utf-8") as summary:
            summary.writelines(_summary(report))


def _annotation(finding: Finding, strict: bool) -> str:
    is_unknown = finding.kind == FindingKind.UNKNOWN
    level = "warning" if is_unknown else "notice"
    if finding.is_problem or (is_unknown and strict):
        level = "error"
    link = finding.link
    place = ""
    if link.file and link.line:
        file = os.path.relpath(link.file, os.environ.get("GITHUB_WORKSPACE") or None)
        place = f"file={_escaped(file).replace(':', '%3A').replace(',', '%2C')},line={link.line},"
    message = _escaped(clean(f"{link.url}: {_explanation(finding)}"))
    return f"::{level} {place}title={finding.kind}::{message}"


def _escaped(value: str) -> str:
    return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _summary(report: Report) -> Iterator[str]:
    """Yield the summary as HTML with no blank line inside, where no list's text is Markdown."""
    yield f"<h3>{_html(_headline(report))}</h3>\n"
    yield from (f"<p>{_html(note)}</p>\n" for note in (_age(report), *report.warnings))
    findings = sorted(report.findings, key=lambda finding: not finding.is_problem)
    if findings:
        yield "<table>\n<tr><th>Where</th><th>Finding</th><th>Link</th><th>Detail</th></tr>\n"
        size = 0
        for shown, row in enumerate(map(_summary_row, findings)):
            size += len(row.encode())
            if size > MOST_SUMMARY_BYTES:
                yield f'<tr><td colspan="4">and {len(findings) - shown:,} more</td></tr>\n'
                break
            yield row
        yield "</table>\n"
    yield "\n"


def _summary_row(finding: Finding) -> str:
    link = finding.link
    where = link.location or " › ".join(link.section) or ", ".join(finding.pages)
    detail = _html(_explanation(finding))
    if finding.paste:
        detail = f"<code>{_html(finding.paste)}</code>"
    cells = _html(where), finding.kind, f"<code>{_html(link.url)}</code>", detail
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>\n"


def _html(value: str) -> str:
    return escape(clean(value))
