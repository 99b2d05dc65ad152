"""Writes the cures of findings into a file, and changes no other byte."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crawler.audit.findings import Finding, FindingKind, WrittenLink
from crawler.audit.git import read_text
from crawler.audit.links import ListPage
from crawler.errors import CrawlerError
from crawler.storage.files import OutputFile

# A link's text, and the character that tells an inline link or a label from a lone reference.
_MARKDOWN_TEXT = re.compile(r"\[(?P<text>[^\[\]]+)\](?P<next>\(|\[(?!\])|\[\]|)")
# From the URL in an <a> tag on.
_HTML_TEXT = re.compile(
    r"""(?<=[="'])[^<>]*>(?P<text>(?:[^<>]|</?\w+>){1,300}?)(?P<next></a>)""", re.IGNORECASE
)


class _Edit(NamedTuple):
    """Text to put in place of a span of the file."""

    start: int
    end: int
    text: str


def fix_file(path: Path, page: ListPage, findings: Sequence[Finding]) -> list[Finding]:
    """Mend what can be mended of a page's findings, and return those.

    The findings that remain get their links' new URLs, so that they name what the file holds.
    """
    text = page.text or ""
    cured = _curable(findings)
    if not cured:
        return []
    edits = set()
    for start, finding in cured.items():
        edits.add(_Edit(start, start + len(finding.link.url), finding.cure))
    for link in page.links:
        if link.offset in cured and link.source:
            edits.update(_text_edits(text, link, cured[link.offset]))
    if read_text(path) != text:
        raise CrawlerError(f"{path} changed while its links were checked, so it was not fixed.")
    with OutputFile(str(path)).open() as file:
        file.write(_edited(text, edits).encode())

    for finding in set(findings) - set(cured.values()):
        if finding.link.offset in cured:
            new_url = cured[finding.link.offset].cure
            finding.link = replace(finding.link, href=new_url, source=new_url)
    return list(cured.values())


def _curable(findings: Sequence[Finding]) -> dict[int, Finding]:
    """Return the findings that have a cure, by offset. No two of them overlap."""
    # A rename onto another entry is left for the maintainer, who has to choose between the two.
    duplicates = (each for each in findings if each.kind == FindingKind.DUPLICATE)
    left_alone = {each.link.offset for each in duplicates if len(each.same_as) > 1}
    curable = {}
    end = 0
    for finding in sorted(findings, key=lambda finding: finding.link.offset or 0):
        start = finding.link.offset
        has_cure = finding.link.source and finding.cure
        if has_cure and start is not None and start >= end and start not in left_alone:
            curable[start] = finding
            end = start + len(finding.link.url)
    return curable


def _text_edits(text: str, link: WrittenLink, finding: Finding) -> Iterator[_Edit]:
    """Yield the edit of a link's text, if that spells the old OWNER/NAME or the old URL."""
    if finding.kind not in (FindingKind.RENAMED, FindingKind.MOVED):
        return
    if link.text_offset is not None:
        found = _MARKDOWN_TEXT.match(text, link.text_offset)
    else:
        found = _HTML_TEXT.match(text, link.offset or 0)
    if not found:
        return
    new_text = _with_new_name(found["text"], link.url, finding)
    if new_text == found["text"]:
        return
    if found["next"] in ("", "[]"):
        # The text is also the reference's label, which has to stay.
        yield _Edit(found.start(), found.end(), f"[{new_text}][{found['text']}]")
    else:
        yield _Edit(found.start("text"), found.end("text"), new_text)


def _with_new_name(text: str, old_url: str, finding: Finding) -> str:
    new_url = finding.cure
    if finding.kind == FindingKind.RENAMED and finding.repo:
        start = old_url.lower().find(finding.repo.lower())
        after_name = len(old_url) - start - len(finding.repo)
        old = finding.repo
        new = new_url[start : len(new_url) - after_name]
    elif old_url.rstrip("/") in text:
        old = old_url
        new = new_url
    else:
        old = old_url.partition("//")[2]
        new = new_url.partition("//")[2]
    pattern = rf"(?<![\w.-]){re.escape(old.rstrip('/'))}(?![\w-]|\.\w)"
    return re.sub(pattern, lambda _: new.rstrip("/"), text, flags=re.I) if old else text


def _edited(text: str, edits: Iterable[_Edit]) -> str:
    pieces = []
    end = 0
    for edit in sorted(edits):
        if edit.start >= end:
            pieces += [text[end : edit.start], edit.text]
            end = edit.end
    return "".join(pieces) + text[end:]
