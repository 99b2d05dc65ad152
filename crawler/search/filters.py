"""The filters of `search` and `top`, as SQL over `ranked d` and `repos r`."""

from dataclasses import dataclass
from typing import Any

from crawler.search.names import NotInCatalog, key_of, like_literal
from crawler.search.sites import LIVE_ENTRIES
from crawler.search.text import words
from crawler.storage.database import Database

# SQL over `RANKED`, and its parameters.
Condition = tuple[str, list[Any]]
EVERYTHING: Condition = ("TRUE", [])
RANKED = "ranked d LEFT JOIN repos r ON r.key = d.key"
# For a query that names its keys. With no statistics, SQLite would rather read a whole kind.
UNINDEXED_KIND = "d.kind || ''"
HAS_TOPIC = "lower(r.topics) LIKE ? ESCAPE '!'"
ON_LISTS = f"d.key IN (SELECT e.key FROM {LIVE_ENTRIES} e WHERE e.source_id IN ({{}}))"
ON_NAMED_LIST = ON_LISTS.format("SELECT id FROM list_weights WHERE key LIKE ? ESCAPE '!'")
# GitHub's current pages don't name the language, so the next best evidence stands in.
IN_LANGUAGE = f"(lower(r.language) = ? OR r.language IS NULL AND ({HAS_TOPIC} OR {ON_NAMED_LIST}))"
# The same test, from which a planner can start: it gathers the keys, and asks nothing of the rest.
KEYS_IN_LANGUAGE = f"""d.key IN (
    SELECT key FROM repos r
    WHERE lower(r.language) = ? OR r.language IS NULL AND r.topics <> '[]' AND {HAS_TOPIC}
    UNION ALL SELECT d.key FROM {RANKED} WHERE r.language IS NULL AND {ON_NAMED_LIST}
)"""


@dataclass(frozen=True)
class Filters:
    """What a result must be. None is for no condition."""

    language: str | None = None
    topic: str | None = None
    on_list: str | None = None
    min_stars: int | None = None
    archived: bool | None = None

    @property
    def is_narrow(self) -> bool:
        """Whether it is quicker to gather what passes than to test a ranking from its top."""
        return bool(self.language or self.on_list)

    def sql(self, db: Database, *, gathering: bool = False) -> Condition:
        """`gathering` is for a query that wants all that passes, and has no keys of its own."""
        tests: list[tuple[Any, ...]] = [("TRUE",)]
        if self.language:
            language = self.language.lower()
            slug = "-".join(words(language))
            test = KEYS_IN_LANGUAGE if gathering else IN_LANGUAGE
            tests.append((test, language, _topic(slug), f"%/awesome-{slug}"))
        if self.topic:
            tests.append((HAS_TOPIC, _topic(self.topic)))
        if self.on_list:
            tests.append((ON_LISTS.format("?"), _list_id(db, self.on_list)))
        if self.min_stars:
            tests.append(("r.stars >= ?", self.min_stars))
        if self.archived is not None:
            tests.append(("coalesce(r.archived, 0) = ?", int(self.archived)))
        return " AND ".join(test[0] for test in tests), [p for test in tests for p in test[1:]]


def _topic(topic: str) -> str:
    return f'%"{like_literal("-".join(topic.lower().split()))}"%'


def _list_id(db: Database, name: str) -> int:
    list_id = db.value("SELECT id FROM repos WHERE key = ?", key_of(db, name))
    if list_id is None:
        raise NotInCatalog(f"The list {name} is not in the catalog.")
    return int(list_id)
