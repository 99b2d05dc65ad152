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
from crawler.cli.console import heading, show
from crawler.storage.files import OutputFile, storage_errors
from crawler.terminal import notify
from crawler.text import clean, counted
from crawler.text.times import spoken_duration

# How many findings of a kind that does not fail the audit are printed.
MOST_OF_A_KIND = 10
# GitHub shows no more annotations of one level for a step.
MOST_ANNOTATIONS = 10
# GitHub drops a summary of more than 1 MiB.
MOST_SUMMARY_BYTES = 900_000


def print_audit(report: Report, *, strict: bool, as_json: bool) -> None:
    """Print a report and its warnings, and tell GitHub Actions if this is a step of a workflow."""
    for warning in report.warnings:
        notify(_inert(warning))
    if as_json:
        from crawler.export.formats import to_json

        with OutputFile(None).open() as out:
            for row in report.rows():
                # Escaped as JSON allows, so that the value stays the same.
                out.write(to_json(row).replace(b"##[", rb"##\u005b") + b"\n")
    else:
        _print_for_people(report, strict)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        _report_to_actions(report, strict)


def _inert(line: str) -> str:
    """Break up what the runner of GitHub Actions obeys as a command, anywhere in a line."""
    return line.replace("##[", "## [")


def _print_for_people(report: Report, strict: bool) -> None:
    unknown = report.of_kind(FindingKind.UNKNOWN)
    stale = report.of_kind(FindingKind.STALE)
    show(
        _text(_headline(report), "bold"),
        _text(_age(report), "dim"),
        *_group("Fixed", report.fixed, "green"),
        *_group("Problems", report.problems, "red"),
        *_group("Could not be checked", unknown, "yellow", most=None if strict else MOST_OF_A_KIND),
        *_group("Advice only: long without a push", stale, "blue", most=MOST_OF_A_KIND),
        *_suggestions(report.of_kind(FindingKind.SUGGESTION)),
    )


def _text(value: object, style: str = "") -> Text:
    return Text(_inert(clean(str(value or ""))), style)


def _headline(report: Report) -> str:
    kinds = Counter(finding.kind for finding in report.problems)
    verdict = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "no problems"
    others = {
        "unknown": len(report.of_kind(FindingKind.UNKNOWN)),
        "fixed": len(report.fixed),
        "accepted": report.accepted,
        "ignored": report.ignored,
    }
    rest = "".join(f"; {count:,} {name}" for name, count in others.items() if count)
    return f"{report.subject}: {counted(report.count, *report.unit)}; {verdict}{rest}"


def _age(report: Report) -> str:
    checked = datetime.fromisoformat(report.checked_at)
    when = checked.strftime("%Y-%m-%d %H:%M UTC")
    if report.left_unchecked is not None:
        return f"Offline: {counted(report.left_unchecked, 'link')} to the web not checked."
    if not report.is_from_catalog:
        return f"Checked {when}."
    old = spoken_duration(max(time.time() - checked.timestamp(), 0))
    return f"From the catalog: its facts are up to {old} old ({when}). --check asks now."


def _explanation(finding: Finding) -> str:
    explanation = finding.detail
    if finding.kind == FindingKind.MALFORMED and finding.cure:
        explanation += f"; write {finding.cure}"
    if finding.since:
        explanation += f", since {finding.since[:10]}"
    if finding.successors:
        explanation += f"; could replace it: {', '.join(finding.successors)}"
    return explanation


def _group(
    title: str, findings: list[Finding], style: str, most: int | None = None
) -> Iterator[Text]:
    if findings:
        yield heading(title)
    for finding in findings[:most]:
        yield _line(finding, style)
        for page in finding.pages:
            yield Text("  on ").append(_text(page))
    if most and len(findings) > most:
        yield _text(f"and {len(findings) - most:,} more, which --json gives", "dim")


def _line(finding: Finding, style: str) -> Text:
    link = finding.link
    place = "" if link.line else " › ".join(filter(None, (link.page, *link.section)))
    is_about_repo = finding.kind in (FindingKind.RENAMED, FindingKind.ARCHIVED, FindingKind.STALE)
    parts = (
        _text(link.line and link.location),
        Text(f"{finding.kind:10}", style),
        _text(finding.repo if is_about_repo else link.url, "cyan"),
        _text(place and f"[{place}]", "dim"),
        _text(_explanation(finding)),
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
        yield _text(place, "dim")
        yield from (Text(_inert(line)) for line in lines)


# GitHub Actions


def _report_to_actions(report: Report, strict: bool) -> None:
    failures = set(report.failures(strict=strict))
    by_level = defaultdict(list)
    for finding in report.findings:
        if finding in failures:
            by_level["error"].append(finding)
        elif finding.kind != FindingKind.SUGGESTION:
            by_level["warning" if finding.kind == FindingKind.UNKNOWN else "notice"].append(finding)
    for level, findings in by_level.items():
        annotations = [_annotation(level, finding) for finding in findings]
        if len(annotations) > MOST_ANNOTATIONS:
            more = len(annotations) - MOST_ANNOTATIONS + 1
            last = f"::{level} title=audit::And {more:,} more, which the job's summary lists."
            annotations[MOST_ANNOTATIONS - 1 :] = [last]
        # The runner reads standard error too, and standard output may be `--json`.
        print(_inert("\n".join(annotations)), file=sys.stderr)
    if name := os.environ.get("GITHUB_STEP_SUMMARY"):
        with storage_errors(Path(name)), Path(name).open("a", encoding="utf-8") as summary:
            summary.writelines(_summary(report))


def _annotation(level: str, finding: Finding) -> str:
    link = finding.link
    place = ""
    if link.file and link.line:
        # A diff shows the file that a symbolic link leads to.
        file = os.path.relpath(
            Path(link.file).resolve(), os.environ.get("GITHUB_WORKSPACE") or None
        )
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
