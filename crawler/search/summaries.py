"""The row that `search`, `top` and their like give for each result."""

from collections.abc import Sequence
from typing import Any

import orjson

from crawler.github.keys import GITHUB
from crawler.search.filters import RANKED
from crawler.storage.database import Database

Row = dict[str, Any]
SUMMARIES = f"""
    SELECT d.key, d.kind, d.name, d.title, coalesce(r.description, d.blurb),
        r.stars, r.language, r.topics, r.archived, d.lists, d.score
    FROM {RANKED} WHERE d.key IN ({{}})
"""


def summaries(db: Database, keys: Sequence[str]) -> dict[str, Row]:
    """Rows by key, in the order of `keys`, for those that are ranked."""
    rows = {}
    for key, kind, name, title, description, *facts in db.rows_in(SUMMARIES, keys):
        stars, language, topics, archived, lists, score = facts
        is_page, is_repo = kind == "page", kind in ("project", "list")
        rows[key] = {
            "repo": name if is_repo else None,
            "url": f"{GITHUB}/{name}" if is_repo else name,
            "kind": kind,
            "title": title,
            "description": (title or key) if is_page else description,
            "stars": stars,
            "language": language,
            "topics": orjson.loads(topics or "[]"),
            "archived": None if archived is None else bool(archived),
            "fetched": is_page or archived is not None,
            "lists": lists,
            "score": None if is_page else score,
        }
    return {key: rows[key] for key in keys if key in rows}
