"""Bring what is derived from the catalog, the search index and the scores, up to date.

The work is done outside any transaction, so a running crawl waits only for the writes. A key
stays stale until its row is written, and if it changed again meanwhile it is left for next time.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from crawler.errors import StorageError, StorageUnavailable
from crawler.search import index
from crawler.search.fields import Fields, fields_of
from crawler.search.novelty import Week, stored_novelty, weekly_additions
from crawler.search.profiles import Profile, blurbs_of, read_profiles, title_of
from crawler.search.score import score
from crawler.search.sites import update_link_keys
from crawler.search.spelling import learn_words
from crawler.search.text import spaced_words, stemmed
from crawler.search.weights import reweigh_lists
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.storage.sqlite import SQLite

STALE_LIST = """
    SELECT 1 FROM stale WHERE key IN (SELECT key FROM list_weights)
        OR (SELECT is_list FROM repos WHERE repos.key = stale.key) = 1 LIMIT 1
"""
KEYS_PER_TRANSACTION = 500
NOTICEABLE_BACKLOG = 10_000


class _Ranked(NamedTuple):
    """A row of `ranked`, with its words as spelled and as indexed."""

    columns: dict[str, Any]
    spelled: str
    document: index.Document


def refresh(db: Database) -> None:
    """Bring the search index and the scores up to date with the `stale` keys."""
    cutoff = db.value("SELECT max(noted_at) FROM stale")
    if cutoff is None:
        return
    has_stale_list = bool(db.value(STALE_LIST))
    update_link_keys(db, cutoff, has_stale_list=has_stale_list)
    if has_stale_list:
        reweigh_lists(db, cutoff)
    additions = weekly_additions(db)
    after = ""
    while keys := _stale_keys(db, cutoff, after):
        _refresh_keys(db, keys, cutoff, additions)
        after = keys[-1]
    if index.clear_if_mostly_dead(db):
        refresh(db)


def refresh_storage(storage: Storage) -> None:
    """Refresh a storage's catalog, on a connection of its own."""
    with storage.catalog() as db:
        refresh(db)


@contextmanager
def current_catalog(storage: Storage, notify: Callable[[str], None]) -> Iterator[Database]:
    """Open the catalog for a reader, as up to date as it can be made."""
    with storage.existing_catalog() as db, made_current(db, notify) as current:
        yield current


@contextmanager
def made_current(db: Database, notify: Callable[[str], None]) -> Iterator[Database]:
    """Refresh `db` and yield it, or yield a refreshed copy if it can't be written."""
    with ExitStack() as stack:
        backlog = db.value("SELECT count(*) FROM stale")
        if backlog >= NOTICEABLE_BACKLOG:
            notify(f"Indexing {backlog:,} new records first.")
        try:
            refresh(db)
        except StorageError as error:
            if isinstance(db, SQLite) and not isinstance(error, StorageUnavailable):
                notify(f"{db.name} can't be written, so a temporary copy is indexed.")
                db = stack.enter_context(db.writable_copy())
                refresh(db)
            else:
                notify(f"The newest records are left out. {error}")
        yield db


def _stale_keys(db: Database, cutoff: float, after: str) -> list[str]:
    query = "SELECT key FROM stale WHERE key > ? AND noted_at <= ? ORDER BY key LIMIT ?"
    return [key for (key,) in db.rows(query, after, cutoff, KEYS_PER_TRANSACTION)]


def _refresh_keys(db: Database, keys: list[str], cutoff: float, additions: Counter[Week]) -> None:
    rows = {each.key: _ranked_row(each, additions) for each in read_profiles(db, keys)}
    with db.transaction():
        settled = db.rows_in(
            "DELETE FROM stale WHERE noted_at <= ? AND key IN ({}) RETURNING key", keys, cutoff
        )
        _write_ranked(db, {key: rows.get(key) for (key,) in sorted(settled)})


def _ranked_row(profile: Profile, additions: Counter[Week]) -> _Ranked:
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
        "novelty": stored_novelty(profile, scored.votes, additions),
        "score": scored.total,
    }
    stems = Fields._make(stemmed(field.split()) for field in fields)
    return _Ranked(columns, " ".join(fields), index.Document(stems, text))


def _write_ranked(db: Database, rows: Mapping[str, _Ranked | None]) -> None:
    """Store rows by key; None removes one. Words that did not change are not indexed again."""
    ids = {}
    outdated = []
    for key, row_id, digest in db.rows_in(
        "SELECT key, id, digest FROM ranked WHERE key IN ({})", rows
    ):
        row = rows[key]
        if row and row.columns["digest"] == digest:
            ids[key] = row_id
        else:
            outdated.append(row_id)
    db.execute_in("DELETE FROM ranked WHERE id IN ({})", outdated)
    index.remove(db, outdated)
    new = {key: row for key, row in rows.items() if row and key not in ids}
    ids.update(zip(new, index.add(db, [row.document for row in new.values()]), strict=True))
    learn_words(db, " ".join(row.spelled for row in new.values()).split())
    db.upsert("ranked", "id", [{"id": ids[key], **row.columns} for key, row in rows.items() if row])
