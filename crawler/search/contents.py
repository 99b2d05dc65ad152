"""A list's sections in order, and the catalog's totals."""

from itertools import groupby

import orjson

from crawler.search.names import NotInCatalog, key_of
from crawler.search.summaries import Row, summaries
from crawler.storage.database import Database

ENTRIES = """
    SELECT e.page, e.section, e.title, e.description, e.url, coalesce(r.repo, e.name), e.first_seen,
        r.stars, r.pushed_at, r.archived, e.renamed,
        r.gone_at IS NOT NULL OR coalesce(v.outcome = 'gone', FALSE), coalesce(d.lists, 0), d.score
    FROM (
        SELECT l.*, coalesce(n.new_key, l.target_key, k.key) AS key,
            coalesce(n.new_name, l.target, nullif(k.key, k.site)) AS name,
            n.new_key IS NOT NULL AS renamed
        FROM links l LEFT JOIN renames n ON n.old_key = l.target_key
        LEFT JOIN link_keys k ON k.id = l.id
        WHERE l.source_id = ? AND l.removed_at IS NULL AND l.kind = 'entry'
    ) e
    LEFT JOIN repos r ON r.key = e.key LEFT JOIN ranked d ON d.key = e.key
    LEFT JOIN visits v ON v.key = e.key
    ORDER BY e.page, e.position
"""
ENTRY_FIELDS = (
    *("title", "description", "url", "repo", "first_seen", "stars", "pushed_at"),
    *("archived", "renamed", "gone", "lists", "score"),
)


def contents(db: Database, name: str) -> Row:
    key = key_of(db, name)
    list_id = db.value("SELECT id FROM repos WHERE key = ? AND is_list = 1", key)
    summary = summaries(db, [key]).get(key)
    if list_id is None or not summary:
        raise NotInCatalog(f"The catalog has no list {name}.")
    sections = [
        {"page": page or None, "path": orjson.loads(path), "entries": [_entry(x[2:]) for x in rows]}
        for (page, path), rows in groupby(db.rows(ENTRIES, list_id), key=lambda row: row[:2])
    ]
    return summary | {"sections": sections}


def _entry(values: tuple[object, ...]) -> Row:
    entry = dict(zip(ENTRY_FIELDS, values, strict=True))
    for flag in ("archived", "renamed", "gone"):
        if entry[flag] is not None:
            entry[flag] = bool(entry[flag])
    return entry


def totals(db: Database) -> dict[str, int]:
    counts: dict[str, int] = dict(db.rows("SELECT kind, count(*) FROM ranked GROUP BY kind"))
    pages = db.value("SELECT count(*) FROM distinct_pages") if "page" in counts else 0
    return {f"{kind}s": counts.get(kind, 0) for kind in ("project", "list", "link")} | {
        "pages": pages
    }
