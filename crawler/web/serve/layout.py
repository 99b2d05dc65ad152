"""Arranges records for the templates: a list by sections, quotes, and a chart of stars."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from operator import attrgetter
from typing import Any, NamedTuple

from crawler.library.records import Details, ListedIn, ListEntry, Section, StarCount
from crawler.urls.github import is_named_like_a_list
from crawler.web.serve.parameters import ListParameters

FLAGS = ("gone", "archived", "renamed")
# The greatest comes first, and what is unknown last.
MEASURES: dict[str, Callable[[ListEntry], Any]] = {
    "stars": lambda entry: -1 if entry.stars is None else entry.stars,
    "pushed": lambda entry: entry.pushed_at or "",
    "lists": lambda entry: entry.lists,
    "added": lambda entry: entry.listed_at or entry.first_seen,
}
HIGHLIGHTS = 5
CHART_LEFT = 4
CHART_RIGHT = 296
CHART_TOP = 6
CHART_BOTTOM = 78
# The chart's height stands for at least this share of the stars, so a slight gain looks slight.
LEAST_SHARE = 0.1


class Heading(NamedTuple):
    """A line of the table of contents."""

    title: str
    depth: int
    anchor: str
    # With those of its subsections.
    entries: int


class StarChart(NamedTuple):
    """The line's points in the picture's coordinates."""

    points: list[tuple[float, float]]
    first: StarCount
    last: StarCount


def anchor(path: Sequence[str]) -> str:
    """Name a section by its headings, so that its address outlasts changes to the others."""
    return "/".join("-".join(heading.lower().replace("/", " ").split()) for heading in path)


def path_of(section: Section) -> list[str]:
    """Return a section's headings, or what stands for them where it has none."""
    return section.path or [section.page or "Entries"]


def sections_under(sections: list[Section], wanted: str) -> list[Section]:
    """Return the section that has this anchor, and its subsections."""
    return [each for each in sections if f"{anchor(path_of(each))}/".startswith(f"{wanted}/")]


def arranged(sections: list[Section], asked: ListParameters) -> list[Section]:
    """Narrow, group and order the sections' entries as the page was asked to."""
    if not asked.sections:
        sections = [Section(page=None, path=[], entries=entries_of(sections))]
    ordered = [replace(each, entries=_ordered(each.entries, asked)) for each in sections]
    return [section for section in ordered if section.entries]


def _ordered(entries: list[ListEntry], asked: ListParameters) -> list[ListEntry]:
    if asked.only:
        entries = [entry for entry in entries if getattr(entry, asked.only)]
    if asked.sort == "listed":
        return entries
    if asked.sort == "name":
        return sorted(entries, key=lambda entry: (entry.title or entry.url).casefold())
    return sorted(entries, key=MEASURES[asked.sort], reverse=True)


def entries_of(sections: list[Section]) -> list[ListEntry]:
    return [entry for section in sections for entry in section.entries]


def flag_counts(entries: list[ListEntry]) -> dict[str, int]:
    """Count the entries that are gone, archived or renamed, leaving out zeros."""
    counts = {flag: sum(bool(getattr(entry, flag)) for entry in entries) for flag in FLAGS}
    return {flag: count for flag, count in counts.items() if count}


def highlights(entries: list[ListEntry]) -> dict[str, list[ListEntry]]:
    """Pick the best and the newest of the living entries, if they are too many to take in."""
    living = {each.url: each for each in entries if not each.gone and not each.archived}.values()
    if len(living) <= 2 * HIGHLIGHTS:
        return {}
    best = sorted(living, key=lambda entry: entry.score or 0, reverse=True)
    # Other lists go last: a list about a subject often ends with some that are not.
    best.sort(key=lambda entry: is_named_like_a_list(entry.repo or ""))
    dated = [entry for entry in best if entry.listed_at]
    newest = sorted(dated, key=attrgetter("listed_at"), reverse=True)
    return {"Best": best[:HIGHLIGHTS], "Newest": newest[:HIGHLIGHTS]}


def outline(sections: list[Section]) -> Iterator[Heading]:
    """Yield the table of contents."""
    counts: dict[tuple[str, ...], int] = defaultdict(int)
    for section in sections:
        path = path_of(section)
        for depth in range(1, len(path) + 1):
            counts[tuple(path[:depth])] += len(section.entries)
    for headings, count in counts.items():
        yield Heading(headings[-1], len(headings), anchor(headings), count)


def quotes(thing: Details) -> list[list[ListedIn]]:
    """Group the entries for a thing by their words, since lists copy one another.

    Groups with the most votes come first, and the one with no words last.
    """
    groups = defaultdict(list)
    for each in sorted(thing.listed_in, key=lambda each: -each.vote):
        if each.is_list and each.kind == "entry":
            groups[(each.description or "").casefold().rstrip(".")].append(each)

    def rank(group: list[ListedIn]) -> tuple[bool, float]:
        return not group[0].description, -sum(each.vote for each in group)

    return sorted(groups.values(), key=rank)


def mentions(thing: Details) -> list[str]:
    """Return the repositories that link to a thing, but have no entry for it."""
    quoted = {each.repo for group in quotes(thing) for each in group}
    return sorted({each.repo for each in thing.listed_in} - quoted, key=str.lower)


def star_chart(history: Sequence[StarCount]) -> StarChart | None:
    """Lay out the stars over time, once there are counts from two days."""
    if len(history) < 2:
        return None
    days = [date.fromisoformat(count.day).toordinal() for count in history]
    stars = [count.stars for count in history]
    xs = _scaled(days, CHART_LEFT, CHART_RIGHT, least_extent=1)
    ys = _scaled(stars, CHART_BOTTOM, CHART_TOP, least_extent=1 + LEAST_SHARE * max(stars))
    return StarChart(list(zip(xs, ys, strict=True)), first=history[0], last=history[-1])


def _scaled(values: Sequence[int], start: float, end: float, least_extent: float) -> list[float]:
    middle = (min(values) + max(values)) / 2
    extent = max(max(values) - min(values), least_extent)
    return [round(start + (end - start) * (0.5 + (x - middle) / extent), 1) for x in values]
