"""The row that `search`, `top` and their like give for each result."""

from collections.abc import Sequence
from typing import Any

import orjson

from crawler.github.keys import GITHUB
from crawler.search.filters import RANKED
from crawler.storage.database import Database

Row = dict[str, Any]
SUMMARIES = f"""
    SELECT d.key, d.kind, d.name, p.url, coalesce(r.description, d.blurb),
        r.stars, r.language, r.topics, r.archived, d.lists, d.score
    FROM {RANKED} LEFT JOIN pages p ON p.key = d.key WHERE d.key IN ({{}})
"""


def summaries(db: Database, keys: Sequence[str]) -> dict[str, Row]:
    """Rows by key, in the order of `keys`, for those that are ranked."""
    rows = {}
    for key, kind, name, url, description, *facts in db.rows_in(SUMMARIES, keys):
        stars, language, topics, archived, lists, score = facts
        is_page = kind == "page"
        rows[key] = {
            "repo": None if is_page else name,
            "url": url if is_page else f"{GITHUB}/{name}",
            "kind": kind,
            "description": name if is_page else description,
            "stars": stars,
            "language": language,
            "topics": orjson.loads(topics or "[]"),
            "archived": None if archived is None else bool(archived),
            "fetched": is_page or archived is not None,
            "lists": lists,
            "score": None if is_page else score,
        }
    return {key: rows[key] for key in keys if key in rows}
