"""Ranks with no query: the best, the new and promising, and those on the rise."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date

from crawler.errors import BadUsage
from crawler.search.filters import RANKED, UNINDEXED_KIND, Condition, Filters, all_of
from crawler.search.novelty import (
    IDLE_DAYS,
    Week,
    bulk_factor,
    first_listing,
    novelty_today,
    week_of,
    weekly_additions,
)
from crawler.search.profiles import ResultRow, read_listings, summaries
from crawler.search.sites import LIVE_ENTRIES
from crawler.storage.database import Database, chunked, marks
from crawler.text.times import DAY, iso

# Of the novel, those past these numbers come last.
MOST_OF_ONE_OWNER = 2
MOST_OF_ONE_WEEK = 5
RISING_DAYS = 30
POINTS_PER_DOUBLING_OF_LISTS = 3
# Added to the stars that a project had, so that going from 1 to 5 is no sensation.
STAR_CUSHION = 100

# Forks and copies of a list are one family, and count once.
LISTS_GAINED = f"""
    SELECT e.key, w.family, w.key, e.listed_at
    FROM {LIVE_ENTRIES} e JOIN list_weights w ON w.id = e.source_id WHERE e.listed_at >= ?
"""
# A repository's own site counts for it.
LISTS_LOST = """
    SELECT coalesce((SELECT min(k.key) FROM link_keys k WHERE k.site = e.key), e.key)
    FROM news e JOIN list_weights w ON w.id = e.list_id
    WHERE e.at >= ? AND e.change <> 'relinked' GROUP BY 1, w.family
    HAVING sum(CASE e.change WHEN 'added' THEN 1 ELSE -1 END) < 0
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


def top(db: Database, kind: str, filters: Filters, limit: int, offset: int = 0) -> list[ResultRow]:
    """Rank by score."""
    best = _best(db, kind, "d.score", filters.sql(db), offset + limit)
    return list(summaries(db, list(best)[offset:]).values())


def novel(
    db: Database, kind: str, filters: Filters, limit: int, offset: int = 0
) -> list[ResultRow]:
    """Rank by novelty what a list recommends, and is neither archived nor idle."""
    now = db.now()
    condition = all_of(filters.sql(db, gathering=True), ("d.lists > 0", []))
    if not filters.archived:
        is_alive = "coalesce(r.archived, 0) = 0 AND (r.pushed_at IS NULL OR r.pushed_at >= ?)"
        condition = all_of(condition, (is_alive, [iso(now - IDLE_DAYS * DAY)]))
    end = offset + limit
    # More than are asked for, since some will be sent to the back.
    wanted = 2 * end + 10
    while True:
        best = _best(db, kind, "d.novelty", condition, wanted)
        varied, surplus = _varied(db, list(best))
        if len(varied) >= end or len(best) < wanted:
            rows = summaries(db, (varied + surplus)[offset:end])
            return [row | {"novelty": novelty_today(best[key], now)} for key, row in rows.items()]
        wanted *= 4


def rising(
    db: Database, kind: str, filters: Filters, limit: int, offset: int = 0
) -> list[ResultRow]:
    """Rank by the lists and stars gained of late. docs/changes.md gives the formula."""
    kinds = _kinds_of(kind)
    of_kind = (f"{UNINDEXED_KIND} IN ({marks(kinds)})", list(kinds))
    where, params = all_of(of_kind, filters.sql(db, gathering=filters.is_narrow))
    passing = f"SELECT d.key, d.score, r.id FROM {RANKED} WHERE {where}"
    # If few pass, they are gathered first, and only their stars are read.
    passed = []
    repo_ids = None
    if filters.is_narrow:
        passed = db.rows(passing, *params)
        repo_ids = [repo_id for *_, repo_id in passed if repo_id is not None]
    start = iso(db.now() - RISING_DAYS * DAY)[:10]
    lists, weights = _list_gains(db, start)
    stars = _star_gains(db, start, repo_ids)
    rise: dict[str, float] = defaultdict(float)
    for key, (gained, had) in stars.items():
        if gained > 0:
            rise[key] = math.log2(1 + gained / math.sqrt(had + STAR_CUSHION))
    for key, gained in lists.items():
        if gained > 0:
            rise[key] += POINTS_PER_DOUBLING_OF_LISTS * math.log2(1 + weights[key])

    end = offset + limit
    if not filters.is_narrow:
        for keys in chunked(sorted(sorted(rise), key=rise.__getitem__, reverse=True)):
            # Past the page's end, only a tie with its last row can still take a place.
            if len(passed) >= end and rise[keys[0]] < min(rise[key] for key, *_ in passed):
                break
            passed += db.rows_in(f"{passing} AND d.key IN ({{}})", keys, *params)
    order = sorted((-rise[key], -score, key) for key, score, _ in passed if key in rise)
    rows = summaries(db, [key for *_, key in order[offset:end]])
    for key, row in rows.items():
        row["rise"] = round(rise[key], 4)
        row["lists_gained"] = lists[key]
        row["stars_gained"] = stars[key][0] if key in stars else None
    return list(rows.values())


def _kinds_of(kind: str) -> tuple[str, ...]:
    """Expand "project", "list", or "all" for projects with the entries outside GitHub."""
    if kind not in ("project", "list", "all"):
        raise BadUsage(f"kind must be project, list or all, not {kind!r}.")
    return ("project", "link") if kind == "all" else (kind,)


def _best(
    db: Database, kind: str, measure: str, condition: Condition, limit: int
) -> dict[str, float]:
    """Return the measure by key, best first."""
    where, params = condition
    order = ", ".join(f"{each} DESC" for each in dict.fromkeys([measure, "d.score"]))
    query = f"SELECT d.key, {measure}, d.score FROM {RANKED} WHERE d.kind = ? AND {where}"
    query += f" ORDER BY {order}, d.key LIMIT ?"
    # Each kind is asked for apart, so that an index can answer.
    rows = [row for each in _kinds_of(kind) for row in db.rows(query, each, *params, limit)]
    rows.sort(key=lambda row: (-row[1], -row[2], row[0]))
    return {key: value for key, value, _ in rows[:limit]}


def _varied(db: Database, keys: list[str]) -> tuple[list[str], list[str]]:
    """Split keys into the first few of each owner and of each list's week, and the rest."""
    listings = read_listings(db, keys)
    owners: Counter[str] = Counter()
    weeks: Counter[Week | None] = Counter()
    varied = []
    surplus = []
    for key in keys:
        owner = key.lstrip("/").partition("/")[0]
        first = first_listing(listings.get(key, []))
        week = week_of(first.source_key, first.listed_at) if first and first.listed_at else None
        if owners[owner] >= MOST_OF_ONE_OWNER or (week and weeks[week] >= MOST_OF_ONE_WEEK):
            surplus.append(key)
        else:
            varied.append(key)
            owners[owner] += 1
            weeks[week] += 1
    return varied, surplus


def _list_gains(db: Database, start: str) -> tuple[Counter[str], dict[str, float]]:
    """Count the lists that each key gained less those it lost, and weigh the ones it gained."""
    additions = weekly_additions(db, since=start)
    by_family: dict[tuple[str, str], float] = defaultdict(float)
    for key, family, list_key, day in db.rows(LISTS_GAINED, start):
        freshness = 0.5 ** (1 - _days(start, day) / RISING_DAYS)
        weight = freshness * bulk_factor(additions[week_of(list_key, day)])
        by_family[key, family] = max(by_family[key, family], weight)
    lists = Counter(key for key, _ in by_family)
    lists.subtract(key for (key,) in db.rows(LISTS_LOST, start))
    weights: dict[str, float] = defaultdict(float)
    for (key, _), weight in sorted(by_family.items()):
        weights[key] += weight
    return lists, weights


def _star_gains(
    db: Database, start: str, repo_ids: Iterable[int] | None
) -> dict[str, tuple[int, int]]:
    """Return, by key, the stars gained since `start` and the stars then. None is for all ids."""
    if repo_ids is None:
        rows = db.rows(STAR_CHANGES.format(""), start, start)
    else:
        rows = []
        for ids in chunked(sorted(repo_ids)):
            query = STAR_CHANGES.format(f"WHERE repo_id IN ({marks(ids)})")
            rows += db.rows(query, start, *ids, start)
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
