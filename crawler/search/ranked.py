"""Keep the `ranked` table, and the index with it."""

import hashlib
from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

from crawler.search import index
from crawler.search.fields import fields_of
from crawler.search.profiles import Profile
from crawler.search.score import score
from crawler.search.words import spaced_words
from crawler.storage.database import Database


class Ranked(NamedTuple):
    columns: dict[str, Any]
    document: str


def ranked_row(profile: Profile) -> Ranked:
    fields = fields_of(profile)
    document = index.document(fields.name, chain(*fields), spaced_words(profile.text))
    blurbs = (each.description for each in profile.listings if each.description)
    scored = score(profile)
    columns = {
        "key": profile.key,
        "digest": int.from_bytes(hashlib.sha256(document.encode()).digest()[:7]),
        "kind": profile.kind,
        "name": profile.name,
        "blurb": None if profile.description else next(blurbs, None),
        "lists": scored.lists,
        "votes": scored.votes,
        "obscurity": scored.obscurity,
        "score": scored.total,
    }
    return Ranked(columns, document)


def write_ranked(db: Database, rows: Mapping[str, Ranked | None]) -> None:
    """Store rows by key; None removes one. Words that did not change are not indexed again."""
    ids, outdated = {}, []
    for key, row_id, digest in db.rows_in(
        "SELECT key, id, digest FROM ranked WHERE key IN ({})", rows
    ):
        if (row := rows[key]) and row.columns["digest"] == digest:
            ids[key] = row_id
        else:
            outdated.append(row_id)
    db.execute_in("DELETE FROM ranked WHERE id IN ({})", outdated)
    index.remove(db, outdated)
    new = {key: row.document for key, row in rows.items() if row and key not in ids}
    ids.update(zip(new, index.add(db, list(new.values())), strict=True))
    db.upsert("ranked", "id", [{"id": ids[key], **row.columns} for key, row in rows.items() if row])
