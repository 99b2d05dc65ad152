"""A list's entries, narrowed and ordered as its page is asked to."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

from crawler.library.records import ListContents, ListEntry, Section
from crawler.web.serve.parameters import ListPage

FLAGS = ("gone", "archived", "renamed")
# The greatest comes first, and what is unknown last.
MEASURES: dict[str, Callable[[ListEntry], Any]] = {
    "stars": lambda entry: -1 if entry.stars is None else entry.stars,
    "pushed": lambda entry: entry.pushed_at or "",
    "lists": lambda entry: entry.lists,
    "added": lambda entry: entry.first_seen,
}


class Heading(NamedTuple):
    """A line of the table of contents."""

    title: str
    depth: int
    # The number of the section that it leads to.
    section: int
    entries: int | None


def arranged(contents: ListContents, asked: ListPage) -> list[Section]:
    sections = contents.sections
    if not asked.sections:
        sections = [Section(page=None, path=[], entries=entries_of(contents))]
    ordered = [replace(each, entries=_ordered(each.entries, asked)) for each in sections]
    return [section for section in ordered if section.entries]


def entries_of(contents: ListContents) -> list[ListEntry]:
    return [entry for section in contents.sections for entry in section.entries]


def flag_counts(entries: list[ListEntry]) -> dict[str, int]:
    """How many entries have each of the flags that any has."""
    counts = {flag: sum(map(bool, map(attrgetter(flag), entries))) for flag in FLAGS}
    return {flag: count for flag, count in counts.items() if count}


def _ordered(entries: list[ListEntry], asked: ListPage) -> list[ListEntry]:
    if asked.only:
        entries = [entry for entry in entries if getattr(entry, asked.only)]
    if asked.sort == "listed":
        return entries
    if asked.sort == "name":
        return sorted(entries, key=lambda x: (x.title or x.repo or x.url).casefold())
    return sorted(entries, key=MEASURES[asked.sort], reverse=True)


def outline(sections: list[Section]) -> Iterator[Heading]:
    """The table of contents. A heading with no entries of its own leads to its first section."""
    previous: list[str] = []
    for number, section in enumerate(sections, 1):
        path = section.path or [section.page or "Entries"]
        for depth, title in enumerate(path, 1):
            if depth == len(path):
                yield Heading(title, depth, number, len(section.entries))
            elif path[:depth] != previous[:depth]:
                yield Heading(title, depth, number, None)
        previous = path
