"""The public records, read from the catalog with their public types."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

from crawler.catalog.outcomes import all_outcomes
from crawler.catalog.records import (
    LinkRecord,
    OutcomeRecord,
    PageRecord,
    RepoRecord,
    field_types,
    from_columns,
)
from crawler.search.derived import made_current
from crawler.storage import Storage
from crawler.storage.database import Database

if TYPE_CHECKING:

    class ScoredRepoRecord(RepoRecord):
        """A repository that was fetched. One that is gone has no score and no lists."""

        score: float | None
        lists: int | None

else:
    # A named tuple can't be given more fields by inheritance.
    ScoredRepoRecord = NamedTuple(
        "ScoredRepoRecord",
        [*get_type_hints(RepoRecord).items(), ("score", float | None), ("lists", int | None)],
    )

RECORD_TYPES: dict[str, type] = {
    "repos": ScoredRepoRecord,
    "links": LinkRecord,
    "pages": PageRecord,
    "outcomes": OutcomeRecord,
}
FIELDS = {what: tuple(field_types(record_type)) for what, record_type in RECORD_TYPES.items()}
SOURCES = {
    "repos": "repos LEFT JOIN (SELECT key, score, lists FROM ranked) d USING (key) ORDER BY key",
    "links": "current_links ORDER BY source_key, page, position, url, section",
    "pages": "distinct_pages ORDER BY url, key",
}


def read_records(
    what: str,
    storage: Storage,
    db: Database,
    notify: Callable[[str], None] = lambda note: None,
    *,
    refresh: bool = True,
) -> Iterator[dict[str, Any]]:
    with made_current(db, notify) if refresh and what == "repos" else nullcontext(db) as current:
        rows = (
            all_outcomes(storage, current)
            if what == "outcomes"
            else current.stream(f"SELECT {', '.join(FIELDS[what])} FROM {SOURCES[what]}")
        )
        for row in rows:
            yield from_columns(RECORD_TYPES[what], row)
