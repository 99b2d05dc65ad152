"""Arranges the catalog's lists by subject, for someone who has no query."""

import re
from collections import defaultdict
from typing import NamedTuple

import orjson

from crawler.catalog.renames import all_keys_sql
from crawler.storage.database import Database

LISTS = """
    SELECT d.key, d.name, r.description FROM repos r JOIN ranked d ON d.key = r.key
    WHERE d.kind = 'list' AND EXISTS (
        SELECT 1 FROM links WHERE source_id = r.id AND kind = 'entry' AND removed_at IS NULL
    )
    ORDER BY d.score DESC, d.key
"""
ENTRIES_FOR_LISTS = f"""
    SELECT l.source_id, d.key, l.section FROM ranked d CROSS JOIN links l
    WHERE d.kind = 'list' AND l.target_key IN {all_keys_sql("d.key")}
        AND l.kind = 'entry' AND l.removed_at IS NULL
    ORDER BY l.source_id, l.page, l.position
"""
# A list of lists must file this share of them, or its headings are not the catalog's fields.
LEAST_SHARE_FILED = 0.25
OTHER_FIELD = "More"


class Subject(NamedTuple):
    """A list, under the name of what it is about."""

    name: str
    repo: str
    description: str | None


def subjects(db: Database) -> dict[str, list[Subject]]:
    """Return the lists, best first, under the headings of the largest list of lists."""
    lists = db.rows(LISTS)
    field_of = _fields(db)
    if len(set(field_of.values())) < 2 or len(field_of) < LEAST_SHARE_FILED * len(lists):
        field_of = {}
    by_field: dict[str, list[Subject]] = {field: [] for field in (*field_of.values(), OTHER_FIELD)}
    for key, repo, description in lists:
        by_field[field_of.get(key, OTHER_FIELD)].append(Subject(_name(repo), repo, description))
    return {field: members for field, members in by_field.items() if members}


def _fields(db: Database) -> dict[str, str]:
    """Map lists to their outermost heading in the list that has most lists as entries."""
    by_source: dict[int, dict[str, str]] = defaultdict(dict)
    for source_id, key, section in db.rows(ENTRIES_FOR_LISTS):
        for heading in orjson.loads(section)[:1]:
            by_source[source_id].setdefault(key, heading)
    return max(by_source.values(), key=len, default={})


def _name(repo: str) -> str:
    """Return "machine learning" for owner/awesome-machine-learning, and else the owner's name."""
    owner, _, name = repo.partition("/")
    return " ".join(re.sub(r"(?i)awesome|[-_]", " ", name).split()) or owner
