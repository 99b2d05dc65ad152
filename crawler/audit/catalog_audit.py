"""Check a list's entries, for its maintainer."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

import orjson

from crawler.catalog.outcomes import OutcomeRecord, outcomes_of
from crawler.errors import CrawlerError
from crawler.github.keys import GITHUB
from crawler.search.names import key_of, why_missing
from crawler.search.neighbours import suggestions
from crawler.search.summaries import Row
from crawler.storage import Storage
from crawler.storage.database import Database

PROBLEMS = ("gone", "renamed", "archived", "duplicate")
SUGGESTIONS = 10
LINKS = """
    SELECT c.target_key, c.target, l.target, c.url, c.title, c.description, c.section, c.page,
        c.kind, r.archived, l.repeats
    FROM current_links c JOIN links l ON l.id = c.id LEFT JOIN repos r ON r.key = c.target_key
    WHERE c.source_id = ? ORDER BY c.page, c.position, c.url, c.section
"""
# What a URL may end in and still mean the same place. A branch is no other place.
SAME_PLACE = re.compile(r"^\.git|\?[^#]*|#readme(-ov-file)?$|#$|^/+(tree|blob)/[^/#?]+|/readme\.md")
# How a list tells apart packages of one repository that have no URL of their own.
A_PART = re.compile(r"\W*part of\b", re.IGNORECASE)


class Entry(NamedTuple):
    key: str | None
    repo: str | None
    written_repo: str | None
    url: str
    title: str | None
    description: str | None
    section_json: str
    page: str
    kind: str
    archived: int | None
    repeats: int

    @property
    def section(self) -> list[str]:
        return list(orjson.loads(self.section_json))

    @property
    def inner_path(self) -> str:
        """What follows the repository's name in the URL."""
        name = "/+".join(map(re.escape, (self.written_repo or "").split("/")))
        found = re.search(rf"[/:]{name}(.*)", self.url, re.IGNORECASE)
        return found[1] if found else ""

    @property
    def place(self) -> tuple[str | None, str]:
        """The same for two entries only if they point at the same thing."""
        if self.key is None:
            return None, self.url.rstrip("/")
        if A_PART.match(self.description or ""):
            return self.key, f"the part called {self.title}"
        path = SAME_PLACE.sub("", unquote(self.inner_path).lower())
        return self.key, re.sub("/+#", "#", path).strip("/")


class Audit(NamedTuple):
    repo: str
    entries: int
    # Problems and unknowns in the list's order, then suggestions.
    findings: list[Row]
    warning: str | None

    @property
    def problems(self) -> list[Row]:
        return [row for row in self.findings if row["finding"] in PROBLEMS]


def audit(storage: Storage, db: Database, name: str) -> Audit:
    key = key_of(db, name)
    found = db.row(
        "SELECT id, repo, readme_truncated FROM repos WHERE key = ? AND gone_at IS NULL", key
    )
    if not found:
        raise CrawlerError(f"{key} has not been read: {why_missing(storage, db, key)}.")
    list_id, repo, truncated = found
    links = [Entry(*row) for row in db.rows(LINKS, list_id)]
    entries = [link for link in links if link.kind == "entry"]
    if not entries:
        raise CrawlerError(f"{repo} has no entries to audit: its README is not a list.")
    carried = {link.key for link in links if link.key}
    outcomes = outcomes_of(storage, db, carried | {key})

    findings: list[Row] = []
    firsts: dict[tuple[str | None, str], Entry] = {}
    for entry in entries:
        if entry.key:
            findings += _check(entry, outcomes.get(entry.key))
        if (first := firsts.setdefault(entry.place, entry)) is not entry:
            where = " › ".join(first.section) or "the top"
            findings.append(_finding(entry, "duplicate", f"also under {where}"))
        elif entry.repeats and not A_PART.match(entry.description or ""):
            findings.append(_finding(entry, "duplicate", "more than once in this section"))
    findings += map(_suggestion, suggestions(db, key, carried, SUGGESTIONS))

    warning = "Only the start of the README was read." if truncated else None
    if (met := outcomes.get(key)) and met.outcome != "ok":
        warning = f"The last try to read the list ended in: {met.reason}. This is an older copy."
    return Audit(repo, len(entries), findings, warning)


def _check(entry: Entry, met: OutcomeRecord | None) -> Iterator[Row]:
    if met and met.outcome == "gone":
        yield _finding(entry, "gone", met.reason)
        return
    if entry.key != (entry.written_repo or "").lower():
        new_url = f"{GITHUB}/{entry.repo}{entry.inner_path}"
        yield _finding(entry, "renamed", f"now {new_url}") | {"new_url": new_url}
    if entry.archived:
        yield _finding(entry, "archived", "archived by its owner")
    elif not met or met.outcome != "ok":
        yield _finding(entry, "unknown", met.reason if met else "not fetched yet")


def _finding(entry: Entry, finding: str, detail: str) -> Row:
    return {
        "repo": entry.written_repo,
        "finding": finding,
        "detail": detail,
        "url": entry.url,
        "new_url": None,
        "title": entry.title,
        "section": entry.section,
        "page": entry.page or None,
    }


def _suggestion(row: Row) -> Row:
    return {
        "repo": row["repo"],
        "finding": "suggestion",
        "detail": f"on {', '.join(row['carried_by'])}",
        "url": row["url"],
        "new_url": None,
        "title": row["description"],
        "section": [],
        "page": None,
    }
