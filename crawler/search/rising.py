"""What gained lists and stars of late. docs/changes.md gives the formula."""

import math
from collections import Counter, defaultdict
from datetime import date
from typing import NamedTuple

from crawler.search.filters import RANKED, Condition
from crawler.storage.database import Database, chunked, marks
from crawler.text.times import iso

RISING_DAYS = 30
POINTS_PER_DOUBLING_OF_LISTS = 3
# Added to the stars that a project had, so that going from 1 to 5 is no sensation.
STAR_CUSHION = 100

# Forks and copies of a list are one family, and count once. A repository's own site counts for it.
LIST_CHANGES = """
    SELECT coalesce((SELECT min(k.key) FROM link_keys k WHERE k.site = e.key), e.key),
        sum(CASE e.change WHEN 'added' THEN 1 ELSE -1 END)
    FROM news e JOIN list_weights w ON w.id = e.list_id
    WHERE e.at >= ? GROUP BY 1, w.family
"""
# The latest count, beside the last from before the period or else the first in it.
STAR_CHANGES = """
    SELECT r.key, a.day, a.stars, b.day, b.stars
    FROM (
        SELECT repo_id, max(day) AS last_day,
            coalesce(max(day) FILTER (WHERE day <= ?), min(day)) AS first_day
        FROM star_history {} GROUP BY repo_id HAVING count(*) > 1 AND max(day) > ?
    ) days
    JOIN star_history a ON a.repo_id = days.repo_id AND a.day = days.first_day
    JOIN star_history b ON b.repo_id = days.repo_id AND b.day = days.last_day
    JOIN repos r ON r.id = days.repo_id
    WHERE a.stars <> b.stars
"""


class Gain(NamedTuple):
    """How much something rose in the period."""

    rise: float
    lists_gained: int
    # Null unless two counts on different days differ.
    stars_gained: int | None


def gains(
    db: Database, condition: Condition, limit: int, *, is_narrow: bool = False
) -> dict[str, Gain]:
    """The keys that rose most, of those that meet the condition.

    If few meet it, they are gathered first, and only their stars are read.
    """
    where, params = condition
    passing = f"SELECT d.key, r.id FROM {RANKED} WHERE ({where})"
    gathered: dict[str, int | None] | None = dict(db.rows(passing, *params)) if is_narrow else None
    start = iso(db.now() - RISING_DAYS * 86400)
    repo_ids = None if gathered is None else sorted(x for x in gathered.values() if x is not None)
    lists, stars = _list_gains(db, start), _star_gains(db, start[:10], repo_ids)
    rise: dict[str, float] = defaultdict(float)
    for key, (gained, had) in stars.items():
        if gained > 0:
            rise[key] = math.log2(1 + gained / math.sqrt(had + STAR_CUSHION))
    for key, gained in (+lists).items():
        rise[key] += POINTS_PER_DOUBLING_OF_LISTS * math.log2(1 + gained)
    best: list[str] = []
    for keys in chunked(sorted(sorted(rise), key=rise.__getitem__, reverse=True)):
        matching = gathered
        if matching is None:
            matching = dict(db.rows_in(f"{passing} AND d.key IN ({{}})", keys, *params))
        best += [key for key in keys if key in matching]
        if len(best) >= limit:
            break
    return {
        key: Gain(round(rise[key], 4), lists[key], stars[key][0] if key in stars else None)
        for key in best[:limit]
    }


def _list_gains(db: Database, start: str) -> Counter[str]:
    lists: Counter[str] = Counter()
    for key, net in db.rows(LIST_CHANGES, start):
        lists[key] += (net > 0) - (net < 0)
    return lists


def _star_gains(db: Database, start: str, repo_ids: list[int] | None) -> dict[str, tuple[int, int]]:
    """By key, the stars gained since `start` and the stars that it had then. None is for all."""
    if repo_ids is None:
        rows = db.rows(STAR_CHANGES.format(""), start, start)
    else:
        rows = [
            row
            for ids in chunked(repo_ids)
            for row in db.rows(
                STAR_CHANGES.format(f"WHERE repo_id IN ({marks(ids)})"), start, *ids, start
            )
        ]
    found = {}
    for key, first_day, first, last_day, last in rows:
        gained = last - first
        if first_day < start:
            # Crawls may be a year apart. Only the period's share of the gain is recent.
            gained = math.ceil(gained * _days(start, last_day) / _days(first_day, last_day))
        found[key] = gained, last - gained
    return found


def _days(start: str, end: str) -> int:
    return (date.fromisoformat(end) - date.fromisoformat(start)).days
