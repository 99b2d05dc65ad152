"""Replays a list's commits to date its entries, and to find what it added and dropped.

Parsing every version would take minutes for one list. So links are counted in the changed lines,
and only where a link comes or goes are the lines around it parsed. A commit that moves or
reformats entries changes no count, and so makes no event.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from string import punctuation
from typing import NamedTuple
from urllib.parse import quote

from crawler.catalog.entries import Entries, address_of, by_address, compare, entry_event
from crawler.catalog.events import Change, Event
from crawler.changes.clone import Commit, Hunk
from crawler.errors import LimitExceeded
from crawler.extract.lists.markup import parse_fragment, render_markdown
from crawler.extract.lists.readme import RenderedReadme
from crawler.extract.model import Link
from crawler.github.lookups import MARKDOWN_SUFFIXES
from crawler.storage.database import Database
from crawler.text.times import DAY, iso
from crawler.urls.github import repo_name

# An entry that is back this soon was lost by mistake, or moved in two commits.
RETURN_SECONDS = 7 * DAY
CONTEXT_LINES = 3
MOST_HEADING_LINES = 6
URL = re.compile(r"https?://(?:[^\s<>\"`()\[\]\\|]|\([^\s()]*\))+", re.IGNORECASE)
IMAGE_OR_COMMENT = re.compile(r"!\[[^\[\]]*\]\([^()]*\)|\bsrc=\S+|<!--(?:(?!<!--).)*?-->")
HEADING = re.compile(r" {0,3}(?:(#{1,6})\s|(?:<[^<>]*>\s*)*?<h([1-6])\b)", re.IGNORECASE)
UNDERLINE = re.compile(r"(=+|--+)\s*")
TABLE_RULE = re.compile(r"[\s|:]*-[-\s:]*\|[-\s|:]*")
REFERENCE = re.compile(r" {0,3}\[[^\]]+\]:")


class PastChange(NamedTuple):
    """An event at the time of its commit."""

    at: str
    event: Event


class Removal(NamedTuple):
    """An entry that has left the list, and may yet come back."""

    link: Link
    commit: Commit


class Replay:
    """A list as of the last commit applied.

    `days` has the day on which each address was first seen, and is added to. `known` has the
    catalog's entries, whose words stand in where the lines of a commit can't be parsed.
    """

    def __init__(
        self,
        db: Database,
        list_id: int,
        name: str,
        *,
        hosts: Collection[str],
        known: Entries,
        days: dict[str, str],
    ) -> None:
        self._db = db
        self._list_id = list_id
        self._name = name
        self._hosts = hosts
        self._known = known
        self._days = days
        self._now = db.now()
        self._files: dict[str, list[str]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        self._removals: dict[str, Removal] = {}
        self._changes: list[PastChange] = []

    def load(self, commit: Commit) -> None:
        """Take a commit's lines as they are, since an earlier run has read them."""
        self._counts.update(self._count_changes(commit))
        self._patch(commit)

    def apply(self, commit: Commit) -> None:
        """Take a commit, and note what it added, removed and relinked."""
        self._confirm_removals(before=commit.time - RETURN_SECONDS)
        change = self._count_changes(commit)
        self._counts.update(change)
        came = {address for address, n in change.items() if n > 0 and self._counts[address] == n}
        if not came and all(self._counts[address] for address, n in change.items() if n < 0):
            self._patch(commit)
            return
        only_adds = not any(hunk.removed for hunks in commit.hunks.values() for hunk in hunks)
        before = {} if only_adds else self._entries_around(commit, is_applied=False)
        self._patch(commit)
        after = self._entries_around(commit, is_applied=True)
        if only_adds:
            after = {a: link for a, link in after.items() if a in came or a not in self._days}
        for address in sorted(came):
            if self._removals.pop(address, None):
                after.pop(address, None)
            elif address in self._known:
                after.setdefault(address, self._known[address])
        self._note_differences(commit, before, after, change)
        for address in (*came, *after):
            self._days.setdefault(address, self._time_of(commit)[:10])

    def finish(self) -> list[PastChange]:
        """Return all the changes, oldest first."""
        self._confirm_removals(before=float("inf"))
        return sorted(self._changes, key=lambda change: change.at)

    def _note_differences(
        self, commit: Commit, before: Entries, after: Entries, change: Counter[str]
    ) -> None:
        """Note the entries that differ. Only a part was parsed, so the counts must agree."""
        before = {address: each.link for address, each in self._removals.items()} | dict(before)
        difference = compare(self._db, before, after)
        is_new = {address for address in after if self._counts[address] == change[address]}
        is_gone = {address for address in before if not self._counts[address]}
        for address in difference.added:
            if address in is_new:
                self._add(commit, Change.ADDED, after[address])
        for new, old in difference.relinked.items():
            if new in is_new or old in is_gone:
                self._add(commit, Change.RELINKED, after[new], old_url=before[old].url)
        for new, old in (difference.relinked | difference.respelled).items():
            self._removals.pop(old, None)
            if day := self._days.get(old):
                self._days[new] = min(day, self._days.get(new, day))
        for address in difference.removed:
            if address in is_gone:
                self._removals.setdefault(address, Removal(before[address], commit))

    def _confirm_removals(self, before: float) -> None:
        """Make changes of the removals that are too old to be undone."""
        for address, (link, commit) in list(self._removals.items()):
            if commit.time < before:
                del self._removals[address]
                self._add(commit, Change.REMOVED, link)

    def _add(self, commit: Commit, change: Change, link: Link, old_url: str | None = None) -> None:
        event = entry_event(change, link, self._list_id, self._name)
        event = event._replace(old_url=old_url, note=commit.subject)
        self._changes.append(PastChange(self._time_of(commit), event))

    def _time_of(self, commit: Commit) -> str:
        # A committer's clock can be wrong.
        return iso(min(commit.time, self._now))

    def _count_changes(self, commit: Commit) -> Counter[str]:
        """Count by how much a commit changes the number of links to each address."""
        lines: Counter[str] = Counter()
        for hunks in commit.hunks.values():
            for hunk in hunks:
                lines.update(hunk.added)
                lines.subtract(hunk.removed)
        change: Counter[str] = Counter()
        for line, count in lines.items():
            if count:
                for address in addresses_in(line, self._hosts):
                    change[address] += count
        return change

    def _patch(self, commit: Commit) -> None:
        for path, hunks in commit.hunks.items():
            for hunk in hunks:
                self._files[path][hunk.new_start : hunk.new_start + len(hunk.removed)] = hunk.added

    def _entries_around(self, commit: Commit, *, is_applied: bool) -> dict[str, Link]:
        """Extract the entries in and beside a commit's lines, as they are before or after it."""
        links = []
        for path, hunks in commit.hunks.items():
            if path.lower().endswith(MARKDOWN_SUFFIXES):
                links += self._extract(path, _excerpt(self._files[path], hunks, is_applied))
        return by_address(links, self._name)

    def _extract(self, path: str, markdown: str) -> list[Link]:
        file = f"HEAD/{path}"
        try:
            root = parse_fragment(render_markdown(markdown, self._name, file))
        except LimitExceeded:
            return []
        is_readme = path.lower().rpartition("/")[2].startswith("readme.")
        page = RenderedReadme(root, self._name, file, self._hosts)
        return page.read(is_list=True, keep_title=not is_readme).links


def addresses_in(text: str, hosts: Collection[str]) -> Iterator[str]:
    """Yield the address of each URL in the source of a list, in any markup."""
    for url in URL.findall(IMAGE_OR_COMMENT.sub("", text)):
        url = quote(url.replace("&amp;", "&").rstrip(".,;:*'"), safe=punctuation)
        yield address_of(url, repo_name(url, hosts))


def _excerpt(lines: list[str], hunks: Iterable[Hunk], is_applied: bool) -> str:
    """Cut a file down to the hunks, the lines beside them, and those that give their sections."""
    kept: dict[int, str] = {}
    for hunk in hunks:
        if any(map(REFERENCE.match, hunk.added + hunk.removed)):
            # The entry that uses this address may be anywhere.
            return "\n".join(lines)
        start = hunk.new_start if is_applied else hunk.old_start
        changed = hunk.added if is_applied else hunk.removed
        first = max(start - CONTEXT_LINES, 0)
        if first < len(lines) and first not in kept:
            kept = _headings_above(lines, first) | _parents_above(lines, first) | kept
        kept.update(enumerate(lines[first : start + len(changed) + CONTEXT_LINES], first))
    excerpt = "\n".join(kept[number] for number in sorted(kept))
    if "][" in excerpt:
        excerpt += "\n\n" + "\n".join(filter(REFERENCE.match, lines))
    return excerpt


def _parents_above(lines: list[str], start: int) -> dict[int, str]:
    """Return, by number, the items that a line is nested in, and the head of its table."""
    parents = {}
    indent = next((_indent(line) for line in lines[start : start + 2] if line.strip()), 0)
    for number in range(start, -1, -1):
        line = lines[number]
        if _heading_level(lines, number):
            break
        if TABLE_RULE.fullmatch(line):
            parents[number - 1] = f"\n{lines[number - 1]}"
            parents[number] = line
        elif line.strip() and _indent(line) < indent:
            indent = _indent(line)
            parents[number] = line
    return parents


def _headings_above(lines: list[str], start: int) -> dict[int, str]:
    """Return, by number, the headings that a line is under, each as a block of its own."""
    # Most lines are items, and this test is the quickest.
    candidates = [number for number in range(start + 1) if lines[number][:1] not in "-*|"]
    levels = {number: level for number in candidates if (level := _heading_level(lines, number))}
    # The first may be the title. Without it, a section could be taken for that.
    kept = list(levels)[:1]
    last_level = 7
    for number, level in reversed(levels.items()):
        if level < last_level:
            last_level = level
            kept.append(number)
    return {number: f"\n{_heading_text(lines, number)}\n" for number in kept}


def _heading_text(lines: list[str], number: int) -> str:
    """Return a heading with its underline or, in HTML, as far as its closing tag."""
    heading = HEADING.match(lines[number])
    if not heading:
        return "\n".join(lines[number : number + 2])
    if heading[1]:
        return lines[number]
    text = " ".join(lines[number : number + MOST_HEADING_LINES])
    return f"{text.partition('</h')[0]}</h{heading[2]}>"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _heading_level(lines: list[str], number: int) -> int | None:
    line = lines[number]
    if heading := HEADING.match(line):
        return len(heading[1]) if heading[1] else int(heading[2])
    below = lines[number + 1] if number + 1 < len(lines) else ""
    if line[:1].isalnum() and UNDERLINE.fullmatch(below):
        return 1 if below.startswith("=") else 2
    return None
