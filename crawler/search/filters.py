"""The filters of `search` and `top`, as SQL over `ranked d` and `repos r`, and their values."""

from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import orjson

from crawler.errors import BadUsage
from crawler.search.names import NotInCatalog, did_you_mean, find_list, like_literal
from crawler.search.sites import LIVE_ENTRIES
from crawler.search.text import words
from crawler.storage.database import Database, marks
from crawler.text.times import Since, period_start

# SQL over `RANKED`, and its parameters.
Condition = tuple[str, list[Any]]
EVERYTHING: Condition = ("TRUE", [])
RANKED = "ranked d LEFT JOIN repos r ON r.key = d.key"
# For a query that names its keys. With no statistics, SQLite would rather read a whole kind.
UNINDEXED_KIND = "d.kind || ''"
HAS_TOPIC = "lower(r.topics) LIKE ? ESCAPE '!'"
ON_LISTS = f"d.key IN (SELECT e.key FROM {LIVE_ENTRIES} e WHERE e.source_id IN ({{}}))"
# The filters that a crawl of the lists alone can't serve: the column, and what users call it.
FETCHED_FACTS = {
    "min_stars": ("stars", "stars"),
    "max_stars": ("stars", "stars"),
    "license": ("license", "license"),
    "pushed_since": ("pushed_at", "last push"),
}
# GitHub's name for a language, and what people, topics and lists also call it.
LANGUAGES = (
    ("c#", "csharp", "c-sharp", "cs", "dotnet"),
    ("c++", "cpp", "cplusplus"),
    ("common lisp", "lisp", "cl"),
    ("emacs lisp", "elisp"),
    ("f#", "fsharp"),
    ("go", "golang"),
    ("javascript", "js", "node", "nodejs", "node.js"),
    ("jupyter notebook", "jupyter"),
    ("objective-c", "objc"),
    ("python", "py", "python3"),
    ("ruby", "rb"),
    ("rust", "rs"),
    ("shell", "bash", "sh"),
    ("typescript", "ts"),
    ("vim script", "vimscript", "viml"),
)


@dataclass(frozen=True)
class Filters:
    """What a result must be. None is for no condition."""

    language: str | None = None
    topic: str | None = None
    on_list: str | None = None
    min_stars: int | None = None
    archived: bool | None = None
    max_stars: int | None = None
    license: str | None = None
    pushed_since: Since | None = None

    @property
    def is_narrow(self) -> bool:
        """Whether it is quicker to gather what passes than to test a ranking from its top."""
        return bool(self.language or self.on_list)

    def sql(self, db: Database, *, gathering: bool = False) -> Condition:
        """The condition. `gathering` is for a query that has no keys of its own to test."""
        if self.max_stars is not None and self.max_stars < (self.min_stars or 0):
            message = (
                f"Nothing has at least {self.min_stars or 0} and at most {self.max_stars} stars."
            )
            raise BadUsage(message, argument="max_stars")
        tests = [EVERYTHING]
        if self.language:
            tests.append(_in_language(self.language, gathering=gathering))
        if self.topic:
            tests.append((HAS_TOPIC, [_topic_pattern(self.topic)]))
        if self.on_list:
            list_id, _ = find_list(db, self.on_list, "on_list")
            tests.append((ON_LISTS.format("?"), [list_id]))
        if self.min_stars:
            tests.append(("r.stars >= ?", [self.min_stars]))
        if self.max_stars is not None:
            tests.append(("r.stars <= ?", [self.max_stars]))
        if self.archived is not None:
            tests.append(("coalesce(r.archived, 0) = ?", [int(self.archived)]))
        if self.license:
            licenses = [each.strip().lower() for each in self.license.split(",")]
            tests.append((f"lower(r.license) IN ({marks(licenses)})", licenses))
        if self.pushed_since not in (None, ""):
            tests.append(("r.pushed_at >= ?", [_push_time(self.pushed_since, db.now())]))
        return all_of(*tests)


def all_of(*conditions: Condition) -> Condition:
    """The condition that all of `conditions` hold."""
    where = " AND ".join(where for where, _ in conditions)
    return where, [param for _, params in conditions for param in params]


def filter_values(db: Database) -> dict[str, list[str]]:
    """The values that each filter of names can take, the commonest or best first."""
    commonest = "SELECT {0} FROM repos WHERE {0} <> '' GROUP BY {0} ORDER BY count(*) DESC, {0}"
    topics: Counter[str] = Counter()
    for (stored,) in db.stream("SELECT topics FROM repos WHERE topics <> '[]'"):
        topics.update(orjson.loads(stored))
    lists = db.rows(
        "SELECT d.name FROM list_weights w JOIN ranked d ON d.key = w.key"
        " ORDER BY d.score DESC, d.key"
    )
    return {
        "language": [name for (name,) in db.rows(commonest.format("language"))],
        "license": [name for (name,) in db.rows(commonest.format("license"))],
        "topic": [topic for topic, _ in topics.most_common()],
        "on_list": [name for (name,) in lists],
    }


def why_empty(db: Database, filters: Filters) -> NotInCatalog | None:
    """The reason, if the catalog is empty or one of the filters alone passes nothing in it."""
    if not db.value("SELECT 1 FROM ranked LIMIT 1"):
        return NotInCatalog("The catalog is empty: no crawl has stored anything in it yet.")
    for name, (column, fact) in FETCHED_FACTS.items():
        is_known = f"SELECT 1 FROM repos WHERE is_list = 0 AND {column} IS NOT NULL LIMIT 1"
        if getattr(filters, name) and not db.value(is_known):
            return NotInCatalog(f"No crawl has fetched a project's {fact} yet.", argument=name)
    for name in ("language", "license", "topic"):
        value = getattr(filters, name)
        where, params = Filters(**{name: value}).sql(db, gathering=True)
        if value and not db.value(f"SELECT 1 FROM {RANKED} WHERE {where} LIMIT 1", *params):
            meant = _close_values(value, filter_values(db)[name])
            message = f"Nothing in the catalog has the {name} {value}.{did_you_mean(meant)}"
            return NotInCatalog(message, argument=name, suggestions=meant)
    return None


def _close_values(typed: str, values: list[str]) -> list[str]:
    """The values that start as `typed` does, or else those that are spelled much like it."""
    by_spelling = {value.lower(): value for value in values}
    close = [each for each in by_spelling if each.startswith(typed.lower())]
    close = close or get_close_matches(typed.lower(), by_spelling, cutoff=0.7)
    return [by_spelling[each] for each in close[:3]]


def _in_language(typed: str, *, gathering: bool) -> Condition:
    """GitHub's current pages don't name the language, so a topic or a list's name stands in."""
    typed = typed.strip().lower()
    names = next((each for each in LANGUAGES if typed in each), (typed,))
    slugs = sorted({"-".join(words(name)) for name in names})
    has_topic = " OR ".join([HAS_TOPIC] * len(slugs))
    is_named = " OR ".join(["key LIKE ?"] * len(slugs))
    on_list = ON_LISTS.format(f"SELECT id FROM list_weights WHERE {is_named}")
    params = [names[0], *map(_topic_pattern, slugs), *(f"%/awesome-{slug}" for slug in slugs)]
    if not gathering:
        return (
            f"(lower(r.language) = ? OR r.language IS NULL AND ({has_topic} OR {on_list}))",
            params,
        )
    # The same test, from which a planner can start.
    where = f"""d.key IN (
        SELECT key FROM repos r
        WHERE lower(r.language) = ? OR r.language IS NULL AND r.topics <> '[]' AND ({has_topic})
        UNION ALL SELECT d.key FROM {RANKED} WHERE r.language IS NULL AND {on_list}
    )"""
    return where, params


def _topic_pattern(topic: str) -> str:
    return f'%"{like_literal("-".join(topic.lower().split()))}"%'


def _push_time(since: Since, now: float) -> str:
    try:
        return period_start(since, now)
    except BadUsage as error:
        error.argument = "pushed_since"
        raise
