"""Read the public records from the catalog, with their public types."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

from crawler.catalog.outcomes import all_outcomes
from crawler.catalog.records import (
    Hit,
    LinkRecord,
    OutcomeRecord,
    PageRecord,
    RepoRecord,
    field_types,
    from_columns,
)
from crawler.search.derived import made_current
from crawler.search.profiles import Listing, read_listings, summaries
from crawler.storage import Storage
from crawler.storage.database import Database, chunked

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
    "recommended": Hit,
    "repos": ScoredRepoRecord,
    "links": LinkRecord,
    "pages": PageRecord,
    "outcomes": OutcomeRecord,
}
_SOURCES = {
    "repos": "repos LEFT JOIN (SELECT key, score, lists FROM ranked) d USING (key) ORDER BY key",
    "links": """current_links JOIN (SELECT id, listed_at FROM links) l USING (id)
        ORDER BY source_key, page, position, url, section""",
    "pages": "distinct_pages ORDER BY url, key",
}
_BY_SCORE = "SELECT key FROM ranked WHERE kind IN ('project', 'link') ORDER BY score DESC, key"


def read_records(
    what: str,
    storage: Storage,
    db: Database,
    notify: Callable[[str], None] = lambda note: None,
    *,
    refresh: bool = True,
) -> Iterator[dict[str, Any]]:
    """Yield the records of one of `RECORD_TYPES`. With `refresh`, scores are made current first."""
    record_type = RECORD_TYPES[what]
    has_scores = "score" in field_types(record_type)
    with made_current(db, notify) if refresh and has_scores else nullcontext(db) as current:
        if what == "recommended":
            yield from _recommended(current)
            return
        rows: Iterator[tuple[Any, ...]]
        if what == "outcomes":
            rows = all_outcomes(storage, current)
        else:
            columns = ", ".join(field_types(record_type))
            rows = current.stream(f"SELECT {columns} FROM {_SOURCES[what]}")
        for row in rows:
            yield from_columns(record_type, row)


def _recommended(db: Database) -> Iterator[dict[str, Any]]:
    for keys in chunked(key for (key,) in db.stream(_BY_SCORE)):
        rows = summaries(db, keys)
        listings = read_listings(db, [key for key, row in rows.items() if not row["lists"]])
        for key, row in rows.items():
            if not _is_listed_but_not_recommended(listings.get(key, [])):
                yield row


def _is_listed_but_not_recommended(listings: list[Listing]) -> bool:
    """Tell whether it has entries, and all are under headings like "Deprecated" or "Sponsors"."""
    entries = [each for each in listings if each.is_entry]
    return bool(entries) and not any(each.is_recommendation for each in entries)
