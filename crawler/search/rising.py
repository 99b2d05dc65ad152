"""What gained lists and stars of late. docs/changes.md gives the formula."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from crawler.search.filters import RANKED, Condition
from crawler.storage.database import Database, chunked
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
    db: Database, where: str, params: Sequence[Any], limit: int, among: Condition | None = None
) -> dict[str, Gain]:
    """The keys that rose most, of those that meet `where` over `ranked d` and `repos r`.

    `among` is a condition that `where` implies and few meet. Only their stars are read.
    """
    start = iso(db.now() - RISING_DAYS * 86400)
    lists, stars = _list_gains(db, start), _star_gains(db, start[:10], among)
    rise: dict[str, float] = defaultdict(float)
    for key, (gained, had) in stars.items():
        if gained > 0:
            rise[key] = math.log2(1 + gained / math.sqrt(had + STAR_CUSHION))
    for key, gained in (+lists).items():
        rise[key] += POINTS_PER_DOUBLING_OF_LISTS * math.log2(1 + gained)
    query = (
        "SELECT d.key FROM ranked d LEFT JOIN repos r ON r.key = d.key"
        f" WHERE ({where}) AND d.key IN ({{}})"
    )
    best: list[str] = []
    for keys in chunked(sorted(sorted(rise), key=rise.__getitem__, reverse=True)):
        matching = {key for (key,) in db.rows_in(query, keys, *params)}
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


def _star_gains(db: Database, start: str, among: Condition | None) -> dict[str, tuple[int, int]]:
    """By key, the stars gained since `start` and the stars that it had then."""
    where, params = among or ("", [])
    query = STAR_CHANGES.format(
        where and f"WHERE repo_id IN (SELECT r.id FROM {RANKED} WHERE {where})"
    )
    found = {}
    for key, first_day, first, last_day, last in db.rows(query, start, *params, start):
        gained = last - first
        if first_day < start:
            # Crawls may be a year apart. Only the period's share of the gain is recent.
            gained = math.ceil(gained * _days(start, last_day) / _days(first_day, last_day))
        found[key] = gained, last - gained
    return found


def _days(start: str, end: str) -> int:
    return (date.fromisoformat(end) - date.fromisoformat(start)).days
