"""An audit as annotations and a job summary, when it runs under GitHub Actions."""

import os
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

from crawler.audit.findings import Finding, FindingKind, Report
from crawler.cli.print_audit import age, explanation, headline
from crawler.storage.files import storage_errors
from crawler.text import clean

# GitHub drops a summary of more than 1 MiB.
MOST_SUMMARY_BYTES = 900_000


def report_to_actions(report: Report, *, strict: bool) -> None:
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
    link, place = finding.link, ""
    if link.file and link.line:
        file = os.path.relpath(link.file, os.environ.get("GITHUB_WORKSPACE") or None)
        place = f"file={_escaped(file).replace(':', '%3A').replace(',', '%2C')},line={link.line},"
    message = _escaped(clean(f"{link.url}: {explanation(finding)}"))
    return f"::{level} {place}title={finding.kind}::{message}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _summary(report: Report) -> Iterator[str]:
    """As HTML with no blank line inside, where nothing in a list's text is Markdown."""
    yield f"<h3>{_html(headline(report))}</h3>\n"
    yield from (f"<p>{_html(note)}</p>\n" for note in (age(report), *report.warnings))
    findings = sorted(report.findings, key=lambda finding: not finding.is_problem)
    if findings:
        yield "<table>\n<tr><th>Where</th><th>Finding</th><th>Link</th><th>Detail</th></tr>\n"
        size = 0
        for shown, finding in enumerate(findings):
            row = _row(finding)
            if (size := size + len(row.encode())) > MOST_SUMMARY_BYTES:
                yield f'<tr><td colspan="4">and {len(findings) - shown:,} more</td></tr>\n'
                break
            yield row
        yield "</table>\n"
    yield "\n"


def _row(finding: Finding) -> str:
    link = finding.link
    where = link.location or " › ".join(link.section) or ", ".join(finding.pages)
    detail = (
        f"<code>{_html(finding.paste)}</code>" if finding.paste else _html(explanation(finding))
    )
    cells = _html(where), finding.kind, f"<code>{_html(link.url)}</code>", detail
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>\n"


def _html(text: str) -> str:
    return escape(clean(text))
