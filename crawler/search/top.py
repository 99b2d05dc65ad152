"""The best projects or lists, and the best that few have heard of."""

from crawler.search.filters import RANKED, Filters
from crawler.search.summaries import Row, summaries
from crawler.storage.database import Database

NEWLY_LISTED_SECONDS = 90 * 86400
NOVELTY = """
    d.votes * (d.obscurity + CASE WHEN d.key IN (
        SELECT coalesce(n.new_key, lower(c.detail))
        FROM passes p JOIN changes c ON c.pass_id = p.id
        LEFT JOIN renames n ON n.old_key = lower(c.detail)
        WHERE c.change = 'added' AND p.started_at > ?
    ) THEN 1 ELSE 0 END)
"""


def top(db: Database, kind: str, filters: Filters, limit: int) -> list[Row]:
    where, params = filters.sql(db)
    query = f"SELECT d.key FROM {RANKED} WHERE d.kind = ? AND {where}"
    best = db.rows(f"{query} ORDER BY d.score DESC, d.key LIMIT ?", kind, *params, limit)
    return list(summaries(db, [key for (key,) in best]).values())


def novel(db: Database, kind: str, filters: Filters, limit: int) -> list[Row]:
    where, params = filters.sql(db)
    if not filters.archived:
        where += " AND coalesce(r.archived, 0) = 0"
    novelty: dict[str, float] = dict(
        db.rows(
            f"SELECT d.key, {NOVELTY} AS novelty FROM {RANKED}"
            f" WHERE d.kind = ? AND d.lists > 0 AND {where}"
            " ORDER BY novelty DESC, d.score DESC, d.key LIMIT ?",
            db.now() - NEWLY_LISTED_SECONDS,
            kind,
            *params,
            limit,
        )
    )
    rows = summaries(db, list(novelty))
    return [row | {"novelty": round(novelty[key], 4)} for key, row in rows.items()]
