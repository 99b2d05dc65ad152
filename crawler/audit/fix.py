"""Rewrites renamed and moved URLs, and no other byte."""

from collections.abc import Iterable
from pathlib import Path

from crawler.audit.findings import Finding, FindingKind
from crawler.audit.git import read_text
from crawler.errors import CrawlerError
from crawler.storage.files import Target

FIXABLE = (FindingKind.RENAMED, FindingKind.MOVED)


def fix_file(path: Path, text: str, findings: Iterable[Finding]) -> list[Finding]:
    """Rewrite a file that held `text` when it was audited, and return the findings mended."""
    fixed = []
    # By offset, since all uses of a reference share its definition.
    edits: dict[int, tuple[str, str]] = {}
    for finding in findings:
        link = finding.link
        if finding.kind in FIXABLE and finding.new_url and link.source and link.offset is not None:
            edits[link.offset] = link.source, finding.new_url
            fixed.append(finding)
    if not edits:
        return []
    if read_text(path) != text:
        raise CrawlerError(f"{path} changed while its links were checked, so it was not fixed.")
    for offset, (old, new) in sorted(edits.items(), reverse=True):
        text = text[:offset] + new + text[offset + len(old) :]
    with Target(str(path)).open() as file:
        file.write(text.encode())
    return fixed
