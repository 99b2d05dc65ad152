"""Stored links, and which of them stand for the same thing."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Self

from crawler.catalog.rows import TableRow
from crawler.github.keys import GITHUB
from crawler.storage.database import Database
from crawler.urls import normalize_url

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


def read_links(db: Database, source_ids: Iterable[int]) -> dict[int, list[TableRow]]:
    """Every link that these repositories have or had, on any of their pages."""
    links = defaultdict(list)
    query = f"SELECT {', '.join(COLUMNS)} FROM links WHERE source_id IN ({{}})"
    for row in db.rows_in(query, source_ids):
        links[row[1]].append(dict(zip(COLUMNS, row, strict=True)))
    return links


def is_current_entry(link: TableRow) -> bool:
    return link["kind"] == "entry" and not link["removed_at"]


def link_key(link: TableRow) -> str:
    """A repository's key, or for anything else its normalised URL."""
    return str(link["target_key"] or normalize_url(link["url"], GITHUB) or link["url"])


class Subjects:
    """What links are about, whatever their spelling: an old name, http, www or a last slash."""

    def __init__(self, new_keys: dict[str, str]) -> None:
        self._new_keys = new_keys

    @classmethod
    def among(cls, db: Database, links: Iterable[TableRow]) -> Self:
        keys = {link["target_key"] for link in links} - {None}
        query = "SELECT old_key, new_key FROM renames WHERE old_key IN ({})"
        return cls(dict(db.rows_in(query, keys)))

    def of(self, link: TableRow) -> str:
        if key := link["target_key"]:
            return str(self._new_keys.get(key, key))
        return "//" + link_key(link).split("://", 1)[-1].removeprefix("www.").rstrip("/")
