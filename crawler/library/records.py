"""What `Catalog` answers with. The fields are those that `--json` prints."""

import builtins
from collections.abc import Iterable
from dataclasses import dataclass, is_dataclass
from functools import cache
from typing import Any, TypeVar, cast, get_args, get_type_hints

from crawler.catalog.records import Hit as Hit

T = TypeVar("T")


@dataclass(frozen=True)
class Match:
    """The list's entry that best matches a query."""

    list: str
    section: builtins.list[str]
    title: str | None
    description: str | None


@dataclass(frozen=True)
class SearchHit(Hit):
    """A result of a search."""

    matched: Match | None
    # The words of this record that match the query, in lower case and without accents.
    words: list[str]
    # The piece of a site's page that matches best.
    passage: str | None


class SearchResults(list[SearchHit]):
    """A page of results, best first."""

    def __init__(
        self,
        hits: Iterable[SearchHit],
        *,
        total: int,
        has_more: bool,
        corrected: str | None,
        other_reading: str | None,
        unmatched: list[str],
        alternative_to: str | None,
    ) -> None:
        super().__init__(hits)
        # How many results there are on all pages.
        self.total = total
        self.has_more = has_more
        # What was searched for instead, if a word seemed mistyped.
        self.corrected = corrected
        # What else may have been meant. Search for it `as_typed`.
        self.other_reading = other_reading
        # The words that nothing in the catalog has.
        self.unmatched = unmatched
        # For "alternative to X", the repository, URL or name that X was taken for.
        self.alternative_to = alternative_to


@dataclass(frozen=True)
class NovelHit(Hit):
    """Something good and little known."""

    novelty: float


@dataclass(frozen=True)
class RisingHit(Hit):
    """Something that gained lists or stars in the last 30 days."""

    rise: float
    lists_gained: int
    stars_gained: int | None


@dataclass(frozen=True)
class ScoreParts:
    """score = (lists + stars + activity) × factor, where `lists` is the points for `votes`."""

    votes: float
    lists: float
    stars: float
    activity: float
    factor: float


@dataclass(frozen=True)
class NoveltyParts:
    """novelty = 100 × age × stars × bulk, which are factors from 0 to 1."""

    novelty: float
    # The list that had it first, and how many entries that list added in the same week.
    first_list: str
    added_that_week: int
    age: float
    stars: float
    bulk: float


@dataclass(frozen=True)
class ListedIn:
    """A README's link to a thing, and what it says there."""

    repo: str
    is_list: bool
    # "entry" or "mention".
    kind: str
    section: list[str]
    title: str | None
    description: str | None
    url: str
    listed_at: str | None
    vote: float


@dataclass(frozen=True)
class DroppedFrom:
    """A list's removal of a thing, with the entry as it last stood."""

    repo: str
    at: str
    # The commit's subject, once `history` has read it.
    note: str | None
    section: list[str]
    title: str | None
    description: str | None


@dataclass(frozen=True)
class StarCount:
    """A repository's stars on a day that it was fetched."""

    day: str
    stars: int


@dataclass(frozen=True)
class Details(Hit):
    """All that is known of a repository or a link."""

    homepage: str | None
    forks: int | None
    fork_of: str | None
    created_at: str | None
    fetched_at: str | None
    old_names: list[str]
    outcome: str | None
    reason: str | None
    score_parts: ScoreParts
    # None unless it is known when each of its lists added it.
    novelty_parts: NoveltyParts | None
    listed_in: list[ListedIn]
    # Entries for a file, page or issue in the repository. They say nothing of the whole.
    entries_inside: list[ListedIn]
    star_history: list[StarCount]
    dropped_from: list[DroppedFrom]
    # For what is archived, or dropped by all its lists, these are its living successors.
    similar: list[Hit]


@dataclass(frozen=True)
class ListEntry:
    """An entry as its list writes it, with what is known of the thing."""

    title: str | None
    description: str | None
    url: str
    # Its current name, or None if it is no repository.
    repo: str | None
    # Whether it is about something in that repository, and so has none of its stars or votes.
    inside: bool
    first_seen: str
    listed_at: str | None
    stars: int | None
    pushed_at: str | None
    archived: bool | None
    renamed: bool
    gone: bool
    lists: int
    score: float | None


@dataclass(frozen=True)
class Section:
    """The entries under one heading."""

    # A sub-page's path, or None for the README.
    page: str | None
    # The headings above the entries, outermost first.
    path: list[str]
    entries: list[ListEntry]


@dataclass(frozen=True)
class ListContents(Hit):
    """A list, with its sections in order."""

    sections: list[Section]


@dataclass(frozen=True)
class Totals:
    """How many of each kind can be found."""

    projects: int
    lists: int
    links: int
    pages: int
    # The lists whose git history has been read.
    histories: int = 0


def build(record_type: type[T], row: dict[str, Any]) -> T:
    """A record from the row that a query gives, with the records within it."""
    if not (inner_types := _inner_types(cast(type, record_type))):
        return record_type(**row)
    inner: dict[str, Any] = {
        name: [build(each, x) for x in value] if isinstance(value, list) else build(each, value)
        for name, each in inner_types
        if (value := row[name]) is not None
    }
    return record_type(**row | inner)


@cache
def _inner_types(record_type: type) -> list[tuple[str, type]]:
    return [
        (name, each)
        for name, hint in get_type_hints(record_type).items()
        for each in (hint, *get_args(hint))
        if isinstance(each, type) and is_dataclass(each)
    ]
