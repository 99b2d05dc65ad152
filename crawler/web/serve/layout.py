"""Arranges records for the templates: a list by sections, quotes, and a chart of stars."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from operator import attrgetter
from typing import Any, NamedTuple

from crawler.library.records import Details, ListContents, ListedIn, ListEntry, Section, StarCount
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


def quotes(thing: Details) -> list[list[ListedIn]]:
    """The entries, grouped by their words: the most votes first, and those with no words last."""
    groups = defaultdict(list)
    for each in sorted(thing.listed_in, key=lambda each: -each.vote):
        if each.is_list and each.kind == "entry":
            groups[(each.description or "").casefold().rstrip(".")].append(each)
    return sorted(groups.values(), key=lambda x: (not x[0].description, -sum(e.vote for e in x)))


def mentions(thing: Details) -> list[str]:
    """The repositories that link to it, but have no entry for it."""
    quoted = {each.repo for group in quotes(thing) for each in group}
    return sorted({each.repo for each in thing.listed_in} - quoted, key=str.lower)


LEFT, RIGHT, TOP, BOTTOM = 4, 296, 6, 78
# The height stands for at least this share of the stars, so that a slight gain looks slight.
LEAST_SHARE = 0.1


class StarChart(NamedTuple):
    """The line's points in the picture's coordinates."""

    points: list[tuple[float, float]]
    first: StarCount
    last: StarCount


def star_chart(history: Sequence[StarCount]) -> StarChart | None:
    """None until there are counts from two days."""
    if len(history) < 2:
        return None
    days = [date.fromisoformat(count.day).toordinal() for count in history]
    stars = [count.stars for count in history]
    xs = _scaled(days, LEFT, RIGHT, least_extent=1)
    ys = _scaled(stars, BOTTOM, TOP, least_extent=1 + LEAST_SHARE * max(stars))
    return StarChart(list(zip(xs, ys, strict=True)), first=history[0], last=history[-1])


def _scaled(values: Sequence[int], start: float, end: float, least_extent: float) -> list[float]:
    middle, extent = (min(values) + max(values)) / 2, max(max(values) - min(values), least_extent)
    return [round(start + (end - start) * (0.5 + (x - middle) / extent), 1) for x in values]
