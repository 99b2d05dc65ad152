"""A query of GitHub's repository search, and how to split one that matches too many.

A search is split by creation time, which never changes, so a repository that gains or loses stars
during a crawl stays in its part. Stars divide only what was created in one and the same second.
"""

import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from crawler.errors import BadUsage
from crawler.github.api import quoted
from crawler.text import clean
from crawler.text.times import parse_time

# GitHub gives no more results than this for one search, however many it counts.
MAX_RESULTS = 1000
PAGE_SIZE = 100
# Well under the cap, since repositories are not spread evenly.
WANTED_PART_SIZE = 600
MAX_PARTS = 200
MAX_QUERY_BYTES = 600
GITHUB_OPENED = int(datetime(2007, 10, 1, tzinfo=UTC).timestamp())

_TERM = re.compile(r'(?:"[^"]*"|\S)+')
_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")


class Range(NamedTuple):
    """Star counts or Unix times, with both ends included. None is an open end."""

    low: int | None = None
    high: int | None = None

    def cut_at(self, starts: Sequence[int]) -> list["Range"]:
        """Return ranges that together make this one. Each of `starts` within it begins one."""
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        inside = sorted({start for start in starts if low < start <= high})
        ends = [start - 1 for start in inside]
        return list(map(Range, [self.low, *inside], [*ends, self.high]))

    def as_qualifier(self, write: Callable[[int], str]) -> str:
        """Return the range in GitHub's syntax. `write` spells one of its ends."""
        if self.low is None:
            return f"<={write(self.high or 0)}"
        if self.high is None:
            return f">={write(self.low)}"
        return f"{write(self.low)}..{write(self.high)}"


@dataclass
class ResultPage:
    """One page of a search's results. `count` is that of all the pages, and of those past them."""

    count: int
    matches: list[dict[str, Any]]
    next_cursor: str | None

    @property
    def ids(self) -> list[int]:
        return [match["databaseId"] for match in self.matches]

    @property
    def public_names(self) -> list[str]:
        return [match["nameWithOwner"] for match in self.matches if not match["isPrivate"]]


def checked_query(text: object) -> str:
    """Return a user's query in one spelling. Raises BadUsage for one that can't be meant."""
    if not isinstance(text, str):
        raise BadUsage(f"search is {text!r:.200}: expected one query, as a string.")
    if re.search(r"[\ud800-\udfff]", text):
        raise BadUsage("search is not in UTF-8. Check the terminal's encoding.")
    query = clean(text)
    if not query:
        raise BadUsage("search needs a query, such as search='stars:>=1000'.")
    if re.fullmatch(r"\w+:", query):
        raise BadUsage(
            f"search={query} has no value. A shell takes > and < for redirections, "
            "so quote the query: search='stars:>=1000'."
        )
    if re.fullmatch(r"https?://\S+/search\?\S+", query):
        raise BadUsage("search takes the query as it is typed in GitHub's search box, not its URL.")
    if len(query.encode()) > MAX_QUERY_BYTES:
        raise BadUsage(f"search takes a query of at most {MAX_QUERY_BYTES} bytes.")
    if query.count('"') % 2:
        raise BadUsage(f"search={query!r} has a quotation mark that is never closed.")
    if re.fullmatch("['‘“].*:.*['’”]", query):
        raise BadUsage(f"search={query} was not read by a shell. Leave out the quotation marks.")
    for qualifier in _VALUE_READERS:
        _range_in(query, qualifier)
    return query


def search_field(query: str, size: int, cursor: str | None) -> str:
    """Return the GraphQL field for one page of a search's results."""
    after = f", after: {quoted(cursor)}" if cursor else ""
    return (
        f"search(type: REPOSITORY, query: {quoted(query)}, first: {size}{after}) {{"
        " repositoryCount pageInfo { hasNextPage endCursor } nodes { ... on Repository {"
        " databaseId nameWithOwner isPrivate createdAt stargazerCount } } }"
    )


def read_result_page(node: dict[str, Any]) -> ResultPage:
    """Read the result of `search_field`. A match that the token may not see is null there."""
    info = node["pageInfo"]
    matches = [match for match in node["nodes"] or () if match]
    next_cursor = info["endCursor"] if info["hasNextPage"] else None
    return ResultPage(node["repositoryCount"], matches, next_cursor)


def split(query: str, page: ResultPage) -> list[str]:
    """Return narrower queries that together match the same, given one page of the results.

    Returns none if GitHub will give all the results, or if nothing tells them apart.
    """
    if page.count <= MAX_RESULTS:
        return []
    parts = min(math.ceil(page.count / WANTED_PART_SIZE), MAX_PARTS)
    created = _range_in(query, "created")
    ranges = created.cut_at(_creation_cuts(created, parts, page.matches))
    if len(ranges) > 1:
        return [_with(query, "created", each.as_qualifier(_write_time)) for each in ranges]
    stars = _range_in(query, "stars")
    ranges = stars.cut_at(_star_cuts(stars, parts, page.matches))
    if len(ranges) > 1:
        return [_with(query, "stars", each.as_qualifier(str)) for each in ranges]
    return []


def _creation_cuts(created: Range, parts: int, sample: list[dict[str, Any]]) -> list[int]:
    """Return evenly spaced times at which to cut a range of creation times."""
    times = {_read_time(node["createdAt"])[0] for node in sample}
    if len(times) == 1:
        # Even cuts would take dozens of rounds to get down to this one second.
        second = times.pop()
        return [second, second + 1]
    # The cuts go where repositories can be. The outer parts still reach to the range's ends.
    low = min([GITHUB_OPENED, *times])
    if created.low is not None:
        low = max(low, created.low)
    high = max([int(time.time()), *times])
    if created.high is not None:
        high = min(high, created.high)
    return [low + math.ceil((high - low) * part / parts) for part in range(1, parts)]


def _star_cuts(stars: Range, parts: int, sample: list[dict[str, Any]]) -> list[int]:
    """Return cuts at even ratios, since most repositories have few stars."""
    low = stars.low or 0
    high = stars.high
    if high is None:
        high = max((node["stargazerCount"] for node in sample), default=low) + 1
    ratio = (high + 1) / (low + 1)
    return [math.ceil((low + 1) * ratio ** (part / parts)) - 1 for part in range(1, parts)]


def _with(query: str, qualifier: str, value: str) -> str:
    """Return the query with a qualifier replaced. GitHub does not intersect one given twice."""
    others = [term for term in _TERM.findall(query) if not term.lower().startswith(f"{qualifier}:")]
    return " ".join([*others, f"{qualifier}:{value}"])


def _range_in(query: str, qualifier: str) -> Range:
    """Return the range that a query gives a qualifier. Raises BadUsage if that is unclear."""
    terms = [term for term in _TERM.findall(query) if term.lower().startswith(f"{qualifier}:")]
    if not terms:
        return Range()
    read, example = _VALUE_READERS[qualifier]
    if len(terms) > 1:
        raise BadUsage(
            f"search has {qualifier}: twice, which GitHub does not take to mean both. "
            f"Write one range, such as {qualifier}:{example}."
        )
    try:
        found = _read_range(terms[0].partition(":")[2].strip('"'), read)
    except (ValueError, OverflowError):
        raise BadUsage(
            f"Can't read {terms[0]!r} in search. Write it as {qualifier}:{example}, "
            "or as one value with or without >, >=, < or <=."
        ) from None
    if found.low is not None and found.high is not None and found.low > found.high:
        raise BadUsage(f"{terms[0]!r} in search ends before it begins.")
    return found


def _read_range(text: str, read: Callable[[str], tuple[int, int]]) -> Range:
    """Read `A..B`, `>=A` and the like. `read` gives the first and last number of one value."""
    if ".." in text:
        start, _, end = text.partition("..")
        return Range(None if start == "*" else read(start)[0], None if end == "*" else read(end)[1])
    value = text.lstrip("<>= ")
    first, last = read(value)
    by_operator = {
        "": Range(first, last),
        ">": Range(low=last + 1),
        ">=": Range(low=first),
        "<": Range(high=first - 1),
        "<=": Range(high=last),
    }
    operator = text.removesuffix(value).strip()
    if operator not in by_operator:
        raise ValueError(operator)
    return by_operator[operator]


def _read_count(text: str) -> tuple[int, int]:
    if not re.fullmatch("[0-9]{1,10}", text):
        raise ValueError(text)
    return int(text), int(text)


def _read_time(text: str) -> tuple[int, int]:
    """Return the first and last second of a year, a month, a day or a moment. UTC is assumed."""
    date = _DATE.fullmatch(text)
    if not date:
        if "T" not in text:
            raise ValueError(text)
        second = int(parse_time(text))
        return second, second
    year, month, day = date.groups()
    start = datetime(int(year), int(month or 1), int(day or 1), tzinfo=UTC)
    if day:
        after = start + timedelta(days=1)
    elif month:
        after = (start + timedelta(days=31)).replace(day=1)
    else:
        after = start.replace(year=start.year + 1)
    return int(start.timestamp()), int(after.timestamp()) - 1


def _write_time(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).isoformat().replace("+00:00", "Z")


_COUNTS = (_read_count, "100..500")
_TIMES = (_read_time, "2025-01-01..2025-06-30")
# The qualifiers that take a range, with the reader of their values and an example.
_VALUE_READERS = {"stars": _COUNTS, "forks": _COUNTS, "created": _TIMES, "pushed": _TIMES}
