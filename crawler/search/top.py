"""The best projects or lists, the best that few have heard of, and those on the rise."""

from collections import Counter

from crawler.errors import BadUsage
from crawler.search.filters import RANKED, UNINDEXED_KIND, Condition, Filters
from crawler.search.rising import gains
from crawler.search.score import little_known
from crawler.search.summaries import Row, summaries
from crawler.storage.database import Database, marks
from crawler.text.times import iso

NEWLY_LISTED_SECONDS = 90 * 86400
NEWLY_LISTED = """d.key IN (
    SELECT key FROM news WHERE change = 'added' AND list_id IS NOT NULL AND at > ?
)"""
MOST_OF_ONE_OWNER = 2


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
