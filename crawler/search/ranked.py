"""Keep the `ranked` table, and the index with it."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from crawler.search import index
from crawler.search.blurbs import blurbs_of, title_of
from crawler.search.fields import Fields, fields_of
from crawler.search.profiles import Profile
from crawler.search.score import score
from crawler.search.spelling import learn_words
from crawler.search.stems import stemmed
from crawler.search.words import spaced_words
from crawler.storage.database import Database


class Ranked(NamedTuple):
    """A row of `ranked`, with its words as spelled and as indexed."""

    columns: dict[str, Any]
    spelled: str
    document: index.Document


def ranked_row(profile: Profile) -> Ranked:
    fields = fields_of(profile)
    spelled = "|".join(fields)
    # A list's README has every word of its entries, and those are the better answers.
    text = "" if profile.kind == "list" else spaced_words(profile.text)
    scored = score(profile)
    columns = {
        "key": profile.key,
        "digest": int.from_bytes(hashlib.sha256(f"{spelled}|{text}".encode()).digest()[:7]),
        "kind": profile.kind,
        "name": profile.name,
        "title": title_of(profile),
        "blurb": None if profile.description else next(iter(blurbs_of(profile)), None),
        "lists": scored.lists,
        "votes": scored.votes,
        "novelty": scored.votes * scored.obscurity,
        "score": scored.total,
    }
    stems = Fields._make(stemmed(field.split()) for field in fields)
    return Ranked(columns, " ".join(fields), index.Document(stems, text))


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
    new = {key: row for key, row in rows.items() if row and key not in ids}
    ids.update(zip(new, index.add(db, [row.document for row in new.values()]), strict=True))
    learn_words(db, " ".join(row.spelled for row in new.values()).split())
    db.upsert("ranked", "id", [{"id": ids[key], **row.columns} for key, row in rows.items() if row])
