"""The records of an audit: links, findings and the report."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class FindingKind(StrEnum):
    """The values of a row's `finding`."""

    GONE = "gone"
    RENAMED = "renamed"
    MOVED = "moved"
    ARCHIVED = "archived"
    DUPLICATE = "duplicate"
    MALFORMED = "malformed"
    UNKNOWN = "unknown"
    STALE = "stale"
    SUGGESTION = "suggestion"


_NOT_PROBLEMS = (FindingKind.UNKNOWN, FindingKind.STALE, FindingKind.SUGGESTION)


@dataclass(slots=True, eq=False)
class WrittenLink:
    """One link or image, where it stands and as its author wrote it."""

    href: str
    title: str | None = None
    section: tuple[str, ...] = ()
    is_entry: bool = False
    description: str | None = None
    # A published list's sub-page.
    page: str | None = None
    # These are known only where the Markdown itself was read. `source` is the URL's own
    # characters, escapes included, which start at `offset` on `line`.
    file: str | None = None
    line: int | None = None
    offset: int | None = None
    source: str | None = None
    # Where the link's text starts. For a reference link, that is far from its URL.
    text_line: int | None = None
    text_offset: int | None = None

    @property
    def url(self) -> str:
        return self.source or self.href

    @property
    def location(self) -> str | None:
        return f"{self.file}:{self.line}" if self.line else self.page


@dataclass(slots=True, eq=False)
class Finding:
    """One thing to mend or to know about one link."""

    kind: FindingKind
    link: WrittenLink
    detail: str
    repo: str | None = None
    new_url: str | None = None
    # What `--fix` writes in place of the link's source, if that is not just `new_url`.
    new_source: str | None = None
    # When a run first failed to get an answer.
    since: str | None = None
    # Whether the project itself is gone or archived, and not just one of its pages.
    is_dead_project: bool = False
    successors: list[str] = field(default_factory=list)
    # A suggestion as a line of the list.
    paste: str | None = None
    # The pages of a site that hold the link.
    pages: list[str] = field(default_factory=list)
    # For a duplicate: the URLs of all its copies, and how many of those copies come before it.
    same_as: frozenset[str] = frozenset()
    earlier_copies: int = 0

    @property
    def cure(self) -> str:
        """What to write in place of the link's source; empty if that is not known."""
        return self.new_source or self.new_url or ""

    @property
    def is_problem(self) -> bool:
        return self.kind not in _NOT_PROBLEMS


@dataclass
class Report:
    """The result of one audit."""

    subject: str
    # How many were looked at, and the singular and plural for them.
    count: int
    unit: tuple[str, str]
    # The time of the oldest fact that the findings rest on.
    checked_at: str
    findings: list[Finding]
    is_from_catalog: bool = False
    warnings: list[str] = field(default_factory=list)
    accepted: int = 0
    ignored: int = 0
    # With `--offline`, how many links would have needed a request.
    left_unchecked: int | None = None
    fixed: list[Finding] = field(default_factory=list)

    def of_kind(self, kind: FindingKind) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == kind]

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_problem]

    def failures(self, *, strict: bool) -> list[Finding]:
        """Return the findings that make the exit code 1."""
        if strict:
            return self.problems + self.of_kind(FindingKind.UNKNOWN)
        return self.problems

    def rows(self) -> list[dict[str, Any]]:
        """Return the rows that `--json` prints."""
        return [
            *(self._row(finding, fixed=True) for finding in self.fixed),
            *(self._row(finding, fixed=False) for finding in self.findings),
        ]

    def _row(self, finding: Finding, *, fixed: bool) -> dict[str, Any]:
        link = finding.link
        return {
            "repo": finding.repo,
            "finding": finding.kind.value,
            "detail": finding.detail,
            "url": link.url,
            "new_url": finding.new_url,
            "title": link.title,
            "section": list(link.section),
            "page": link.page,
            "file": link.file,
            "line": link.line,
            "since": finding.since,
            "successors": finding.successors,
            "paste": finding.paste,
            "pages": finding.pages,
            "fixed": fixed,
            "checked_at": self.checked_at,
        }
