"""The public records, read from the catalog with their public types."""

from collections.abc import Iterator
from typing import Any

import orjson

from crawler.catalog.outcomes import all_outcomes
from crawler.catalog.records import LINK_FIELDS, OUTCOME_FIELDS, PAGE_FIELDS, REPO_FIELDS
from crawler.storage import Storage
from crawler.storage.database import Database

FIELDS = {
    "repos": REPO_FIELDS,
    "links": LINK_FIELDS,
    "pages": PAGE_FIELDS,
    "outcomes": OUTCOME_FIELDS,
}
SOURCES = {
    "repos": "repos ORDER BY key",
    "links": "current_links ORDER BY source_key, page, position, url, section",
    "pages": "distinct_pages ORDER BY url, key",
}
BOOLEANS = ("archived", "is_list", "readme_truncated")
INTEGERS = ("id", "depth", "stars", "forks", "status")
LISTS = ("topics", "section")
DECODERS = dict.fromkeys(BOOLEANS, bool) | dict.fromkeys((*LISTS, "extra"), orjson.loads)


def read_records(what: str, storage: Storage, db: Database) -> Iterator[dict[str, Any]]:
    fields = FIELDS[what]
    rows = (
        all_outcomes(storage, db)
        if what == "outcomes"
        else db.stream(f"SELECT {', '.join(fields)} FROM {SOURCES[what]}")
    )
    decoders = [(name, DECODERS[name]) for name in fields if name in DECODERS]
    for row in rows:
        record = dict(zip(fields, row, strict=True))
        for name, decode in decoders:
            record[name] = decode(record[name])
        yield record
