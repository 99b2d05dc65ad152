"""Stored links, and which of them stand for the same thing."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Self

from crawler.catalog.rows import TableRow
from crawler.storage.database import Database
from crawler.urls.link_key import link_key

COLUMNS = (
    "id",
    "source_id",
    "page",
    "digest",
    "position",
    "target_key",
    "target",
    "url",
    "kind",
    "title",
    "description",
    "section",
    "repeats",
    "first_seen",
    "removed_at",
)
# A list that changed has its URLs compared for first_seen, for additions and for removals.
_link_key = lru_cache(maxsize=20_000)(link_key)


def read_links(db: Database, source_ids: Iterable[int]) -> dict[int, list[TableRow]]:
    """Every link that these repositories have or had, on any of their pages."""
    links = defaultdict(list)
    query = f"SELECT {', '.join(COLUMNS)} FROM links WHERE source_id IN ({{}})"
    for row in db.rows_in(query, source_ids):
        links[row[1]].append(dict(zip(COLUMNS, row, strict=True)))
    return links


def is_current_entry(link: TableRow) -> bool:
    return link["kind"] == "entry" and not link["removed_at"]


def subject_key(link: TableRow) -> str:
    """A repository's key, or for anything else the key of its URL."""
    return str(link["target_key"] or _link_key(link["url"]) or link["url"])


class Subjects:
    """What links are about: their keys, with a renamed repository under its new one."""

    def __init__(self, new_keys: dict[str, str]) -> None:
        self._new_keys = new_keys

    @classmethod
    def among(cls, db: Database, links: Iterable[TableRow]) -> Self:
        keys = {link["target_key"] for link in links} - {None}
        query = "SELECT old_key, new_key FROM renames WHERE old_key IN ({})"
        return cls(dict(db.rows_in(query, keys)))

    def of(self, link: TableRow) -> str:
        key = subject_key(link)
        return self._new_keys.get(key, key)
