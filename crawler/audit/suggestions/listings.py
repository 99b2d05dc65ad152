"""Read from the catalog where repositories are listed."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from crawler.storage.database import Database

_ENTRIES = """
    SELECT coalesce(n.new_key, l.target_key), l.source_id, l.section, {columns}
    FROM links l JOIN repos s ON s.id = l.source_id LEFT JOIN renames n ON n.old_key = l.target_key
    WHERE l.kind = 'entry' AND l.removed_at IS NULL AND l.target_key IS NOT NULL
        AND s.is_list = 1 AND s.gone_at IS NULL AND l.{by} IN ({{}})
    ORDER BY l.id
"""
_FACTS = """
    SELECT key, repo, description, homepage, stars, language, archived, pushed_at, is_list
    FROM repos WHERE key IN ({})
"""


class Listing(NamedTuple):
    """A repository's entry in one list."""

    key: str
    list_id: int
    section_json: str
    list_name: str
    spelling: str
    title: str | None
    description: str | None


class Facts(NamedTuple):
    """What a fetched repository says of itself."""

    repo: str
    description: str | None
    homepage: str | None
    stars: int | None
    language: str | None
    archived: int
    pushed_at: str | None
    is_list: int


def listings_of(db: Database, keys: Collection[str]) -> list[Listing]:
    """Under their current names and their old ones."""
    old = db.rows_in("SELECT old_key FROM renames WHERE new_key IN ({})", keys)
    columns = "s.repo, coalesce(n.new_name, l.target), l.title, l.description"
    query = _ENTRIES.format(columns=columns, by="target_key")
    return [Listing(*row) for row in db.rows_in(query, sorted({*keys, *(key for (key,) in old)}))]


def sections_of(db: Database, list_ids: Iterable[int]) -> dict[int, dict[str, set[str]]]:
    """The keys in each section of each list."""
    lists: dict[int, dict[str, set[str]]] = {}
    query = _ENTRIES.format(columns="1", by="source_id")
    for key, list_id, section, _ in db.rows_in(query, list_ids):
        lists.setdefault(list_id, {}).setdefault(section, set()).add(key)
    return lists


def facts_of(db: Database, keys: Iterable[str]) -> dict[str, Facts]:
    return {key: Facts(*rest) for key, *rest in db.rows_in(_FACTS, keys)}


def current_keys(db: Database, keys: Collection[str]) -> dict[str, str]:
    renames = db.rows_in("SELECT old_key, new_key FROM renames WHERE old_key IN ({})", keys)
    return {key: key for key in keys} | {row[0]: row[1] for row in renames}
