"""The best projects or lists, the best that few have heard of, and those on the rise."""

import math
from collections import Counter, defaultdict
from datetime import date
from typing import NamedTuple

from crawler.errors import BadUsage
from crawler.search.filters import RANKED, UNINDEXED_KIND, Condition, Filters
from crawler.search.profiles import Row, summaries
from crawler.search.score import little_known
from crawler.storage.database import Database, chunked, marks
from crawler.text.times import iso

NEWLY_LISTED_SECONDS = 90 * 86400
NEWLY_LISTED = """d.key IN (
    SELECT key FROM news WHERE change = 'added' AND list_id IS NOT NULL AND at > ?
)"""
MOST_OF_ONE_OWNER = 2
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


def kinds_of(kind: str) -> tuple[str, ...]:
    """`kind` is "project", "list", or "all" for projects with the entries outside GitHub."""
    if kind not in ("project", "list", "all"):
        raise BadUsage(f"kind must be project, list or all, not {kind!r}.")
    return ("project", "link") if kind == "all" else (kind,)


def top(db: Database, kind: str, filters: Filters, limit: int, offset: int = 0) -> list[Row]:
    best = _best(db, kind, "d.score", filters.sql(db), offset + limit)
    return list(summaries(db, list(best)[offset:]).values())


def novel(db: Database, kind: str, filters: Filters, limit: int, offset: int = 0) -> list[Row]:
    where, params = filters.sql(db, gathering=True)
    where += " AND d.lists > 0" + ("" if filters.archived else " AND coalesce(r.archived, 0) = 0")
    # Unless that is all that passes, the index gives the best of the rest.
    gathered = _novelties(db, kind, (where, params), only_new=not filters.is_narrow)
    end = offset + limit
    # A few more than are asked for, since some will be an owner's surplus.
    wanted = end + end // 4 + 10
    while True:
        best = {} if filters.is_narrow else _best(db, kind, "d.novelty", (where, params), wanted)
        novelty = best | gathered
        keys = sorted(novelty, key=novelty.__getitem__, reverse=True)[:wanted]
        varied, surplus = _by_owner(keys)
        if len(varied) >= end or len(keys) < wanted:
            rows = summaries(db, (varied + surplus)[offset:end])
            return [row | {"novelty": round(novelty[key], 4)} for key, row in rows.items()]
        wanted *= 4


def rising(db: Database, kind: str, filters: Filters, limit: int, offset: int = 0) -> list[Row]:
    (where, params), kinds = filters.sql(db, gathering=True), kinds_of(kind)
    where = f"{UNINDEXED_KIND} IN ({marks(kinds)}) AND {where}"
    risen = gains(db, (where, [*kinds, *params]), offset + limit, is_narrow=filters.is_narrow)
    rows = summaries(db, list(risen)[offset:])
    return [row | risen[key]._asdict() for key, row in rows.items()]


def _novelties(
    db: Database, kind: str, condition: Condition, *, only_new: bool
) -> dict[str, float]:
    """For the newly listed, being little known counts twice. Fame is not undone by a new list."""
    (where, params), kinds = condition, kinds_of(kind)
    since = iso(db.now() - NEWLY_LISTED_SECONDS)
    if only_new:
        where, params = f"{where} AND {NEWLY_LISTED}", [*params, since]
    rows = db.rows(
        f"SELECT d.key, d.novelty, CASE WHEN {NEWLY_LISTED} THEN d.votes ELSE 0 END, r.stars"
        f" FROM {RANKED} WHERE {UNINDEXED_KIND} IN ({marks(kinds)}) AND {where}"
        " ORDER BY d.score DESC, d.key",
        since,
        *kinds,
        *params,
    )
    return {key: novelty + votes * little_known(stars) for key, novelty, votes, stars in rows}


def _best(
    db: Database, kind: str, measure: str, condition: Condition, limit: int
) -> dict[str, float]:
    """The measure by key, best first. Each kind is asked for apart, so that an index can answer."""
    where, params = condition
    order = ", ".join(f"{each} DESC" for each in dict.fromkeys([measure, "d.score"]))
    query = f"SELECT d.key, {measure}, d.score FROM {RANKED} WHERE d.kind = ? AND {where}"
    query += f" ORDER BY {order}, d.key LIMIT ?"
    rows = [row for each in kinds_of(kind) for row in db.rows(query, each, *params, limit)]
    rows.sort(key=lambda row: (-row[1], -row[2], row[0]))
    return {key: value for key, value, _ in rows[:limit]}


def _by_owner(keys: list[str]) -> tuple[list[str], list[str]]:
    """The first few keys of each owner or host, and the rest."""
    seen: Counter[str] = Counter()
    varied: list[str] = []
    surplus: list[str] = []
    for key in keys:
        owner = key.lstrip("/").partition("/")[0]
        seen[owner] += 1
        (varied if seen[owner] <= MOST_OF_ONE_OWNER else surplus).append(key)
    return varied, surplus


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
