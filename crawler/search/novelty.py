"""Scores how likely a project is to grow, by when a curator first listed it.

The constants were fitted on one year of tests/benchmarks/backtest.py, and checked on another.
"""

import math
from collections import Counter
from datetime import date, timedelta
from typing import NamedTuple

from crawler.search.profiles import Listing, Profile, ResultRow
from crawler.storage.database import Database
from crawler.text.times import DAY

HALF_LIFE_DAYS = 90
# With no push for so long, a project is idle.
IDLE_DAYS = 730
# With far fewer stars than the first nobody has taken it up, and past the second it is known.
FEW_STARS = 60
MANY_STARS = 1000
UNKNOWN_STARS_FACTOR = 0.25
BULK_POWER = 0.35
EPOCH = date(1970, 1, 1)
ADDITIONS = """
    SELECT r.key, l.listed_at, count(*) FROM links l JOIN repos r ON r.id = l.source_id
    WHERE l.listed_at >= ? AND l.removed_at IS NULL GROUP BY r.key, l.listed_at
"""
ADDITIONS_BETWEEN = """
    SELECT count(*) FROM links WHERE source_id = (SELECT id FROM repos WHERE key = ?)
        AND listed_at BETWEEN ? AND ? AND removed_at IS NULL
"""


class Week(NamedTuple):
    """One list's week, from Monday to Sunday."""

    list_key: str
    number: int


def week_of(list_key: str, day: str) -> Week:
    return Week(list_key, (date.fromisoformat(day).toordinal() - 1) // 7)


def weekly_additions(db: Database, since: str = "") -> Counter[Week]:
    """Count the entries that each list added in each week, of those that it still has."""
    additions: Counter[Week] = Counter()
    for list_key, day, count in db.rows(ADDITIONS, since):
        additions[week_of(list_key, day)] += count
    return additions


def first_listing(listings: list[Listing]) -> Listing | None:
    """Return the earliest recommendation, or None if one has no date and so may be any age."""
    recommending = [each for each in listings if each.is_recommendation]
    if not all(each.listed_at for each in recommending):
        return None
    return min(recommending, key=lambda each: each.listed_at or "", default=None)


def bulk_factor(added_that_week: int) -> float:
    """Discount an entry that came with many others, since each was chosen with less care."""
    return math.pow(max(added_that_week, 1), -BULK_POWER)


def stars_factor(stars: int | None) -> float:
    if stars is None:
        return UNKNOWN_STARS_FACTOR
    return math.pow((stars + 1) / (stars + FEW_STARS), 1.5) / (1 + stars / MANY_STARS) ** 2


def stored_novelty(profile: Profile, votes: float, additions: Counter[Week]) -> float:
    """Return log2 of the novelty as of 1970, which keeps its order and so can be indexed.

    With no date of listing, the day of creation stands in. With neither it is as old as can be,
    and the lists' votes order such projects.
    """
    first = first_listing(profile.listings)
    factor = stars_factor(profile.stars)
    day = profile.created_at
    if first and first.listed_at:
        day = first.listed_at
        factor *= bulk_factor(additions[week_of(first.source_key, day)])
    if not day:
        return math.log2(factor * (1 + votes))
    return (date.fromisoformat(day[:10]) - EPOCH).days / HALF_LIFE_DAYS + math.log2(factor)


def novelty_today(stored: float, now: float) -> float:
    """Turn what `stored_novelty` gave into a novelty from 0 to 100."""
    return round(100 * math.pow(2, min(stored - now // DAY / HALF_LIFE_DAYS, 0)), 4)


def novelty_parts(db: Database, profile: Profile) -> ResultRow | None:
    """Explain a project's novelty, if it is known when it was first listed."""
    first = first_listing(profile.listings)
    if not (first and first.listed_at):
        return None
    listed = date.fromisoformat(first.listed_at)
    monday = listed - timedelta(days=listed.weekday())
    sunday = monday + timedelta(days=6)
    added = db.value(ADDITIONS_BETWEEN, first.source_key, str(monday), str(sunday))
    days = max(db.now() // DAY - (listed - EPOCH).days, 0)
    factors = {
        "age": 0.5 ** (days / HALF_LIFE_DAYS),
        "stars": stars_factor(profile.stars),
        "bulk": bulk_factor(added),
    }
    return {
        "novelty": round(100 * math.prod(factors.values()), 4),
        "first_list": first.source,
        "added_that_week": added,
        **{name: round(factor, 4) for name, factor in factors.items()},
    }
