"""The search index and the scores, which follow the catalog at a distance.

The work is done outside any transaction, so a running crawl waits only for the writes. A key
stays stale until its row is written, and if it changed again meanwhile it is left for next time.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from crawler.errors import StorageError, StorageUnavailable
from crawler.search import index
from crawler.search.link_keys import update_link_keys
from crawler.search.profiles import read_profiles
from crawler.search.ranked import ranked_row, write_ranked
from crawler.search.weights import reweigh_lists
from crawler.storage import Storage
from crawler.storage.database import Database

KEYS_PER_TRANSACTION = 500
NOTICEABLE_BACKLOG = 10_000


def refresh(db: Database) -> None:
    """Bring the search index and the scores up to date with the `stale` keys."""
    cutoff = db.value("SELECT max(noted_at) FROM stale")
    if cutoff is None:
        return
    update_link_keys(db, cutoff)
    reweigh_lists(db, cutoff)
    after = ""
    while keys := _stale_keys(db, cutoff, after):
        _refresh_keys(db, keys, cutoff)
        after = keys[-1]
    if index.clear_if_mostly_dead(db):
        refresh(db)


def refresh_storage(storage: Storage) -> None:
    with storage.catalog() as db:
        refresh(db)


def _stale_keys(db: Database, cutoff: float, after: str) -> list[str]:
    query = "SELECT key FROM stale WHERE key > ? AND noted_at <= ? ORDER BY key LIMIT ?"
    return [key for (key,) in db.rows(query, after, cutoff, KEYS_PER_TRANSACTION)]


def _refresh_keys(db: Database, keys: list[str], cutoff: float) -> None:
    rows = {profile.key: ranked_row(profile) for profile in read_profiles(db, keys)}
    with db.transaction():
        settled = db.rows_in(
            "DELETE FROM stale WHERE noted_at <= ? AND key IN ({}) RETURNING key", keys, cutoff
        )
        write_ranked(db, {key: rows.get(key) for (key,) in sorted(settled)})


@contextmanager
def current_catalog(storage: Storage, notify: Callable[[str], None]) -> Iterator[Database]:
    """Open the catalog for a reader, as up to date as it can be made."""
    with storage.existing_catalog() as db, made_current(db, notify) as current:
        yield current


@contextmanager
def made_current(db: Database, notify: Callable[[str], None]) -> Iterator[Database]:
    """`db` itself once it is refreshed, or a refreshed copy if it can't be written."""
    with ExitStack() as stack:
        if (backlog := db.value("SELECT count(*) FROM stale")) >= NOTICEABLE_BACKLOG:
            notify(f"Indexing {backlog:,} new records first.")
        try:
            refresh(db)
        except StorageError as error:
            if db.dialect == "sqlite" and not isinstance(error, StorageUnavailable):
                copy = Storage(Path(stack.enter_context(TemporaryDirectory())))
                db.execute("VACUUM INTO ?", str(copy.catalog_path))
                notify(f"{db.name} can't be written, so a temporary copy is indexed.")
                db = stack.enter_context(copy.catalog())
                refresh(db)
            else:
                notify(f"The newest records are left out. {error}")
        yield db
