"""Copies a catalog and its jobs from one storage to another, for `migrate` and `restore`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from crawler.catalog.jobs import no_crawl_running
from crawler.catalog.renames import current_key_sql
from crawler.errors import StorageError
from crawler.storage import Storage
from crawler.storage.database import Database, Schema
from crawler.storage.schemas import CATALOG, FRONTIER
from crawler.storage.sqlite import SQLite

# `search` builds these from the other tables. Every other table of a schema is copied.
DERIVED = {
    "homepages",
    "link_keys",
    "list_weights",
    "listed_sites",
    "ranked",
    "ranked_words",
    "search",
    "search_state",
    "search_text",
    "stale",
    "vocabulary",
}
MARK_ALL_STALE = f"""
    INSERT INTO stale (key)
    SELECT key FROM repos UNION SELECT key FROM pages
    UNION SELECT {current_key_sql("target_key")} FROM links WHERE target_key IS NOT NULL
"""

# Each column's SQL type, by name.
ColumnTypes = dict[str, str]


def tables_of(schema: Schema, *, but: Collection[str] = ()) -> dict[str, ColumnTypes]:
    """Return a schema's tables that can't be derived, as they are on either database."""
    with SQLite(None, schema) as db:
        found = db.rows("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'")
        # A virtual table has no root page, and keeps its content in tables named after it.
        internal = ("sqlite_", *(f"{name}_" for name, root_page in found if not root_page))
        return {
            name: dict(db.rows("SELECT name, type FROM pragma_table_info(?)", name))
            for name, _ in found
            if name not in DERIVED and name not in but and not name.startswith(internal)
        }


def holds_a_crawl(catalog: Database) -> bool:
    return bool(catalog.value("SELECT 1 FROM jobs UNION ALL SELECT 1 FROM visits LIMIT 1"))


def migrate(source: Storage, target: Storage) -> int:
    """Copy a crawl that is not running into an empty database. Returns how many jobs it has."""
    with (
        source.existing_catalog() as old,
        no_crawl_running(source, old),
        free_catalog(target, if_not_empty="Name an empty database.") as new,
    ):
        return copy_crawl(source, target, new)


@contextmanager
def free_catalog(storage: Storage, if_not_empty: str | None) -> Iterator[Database]:
    """Open a catalog that no crawl is using. Given `if_not_empty` advice, it must be empty too."""
    with storage.catalog(verify=True) as catalog, no_crawl_running(storage, catalog):
        if if_not_empty and holds_a_crawl(catalog):
            raise StorageError(f"{catalog.name} already holds a crawl. {if_not_empty}")
        yield catalog


def copy_crawl(source: Storage, target: Storage, new: Database) -> int:
    """Replace `new`, the target's catalog, whole or not at all. Returns how many jobs it has."""
    with source.existing_catalog() as old:
        # The catalog goes last, so that a copy that fails can be repeated.
        moves = {
            location: _copy_job(old, location, frontier, target)
            for location, frontier in source.frontiers(old)
        }
        with new.transaction():
            new.clear()
            _copy_tables(old, new, tables_of(CATALOG))
            for location, moved_to in moves.items():
                move_job(new, location, moved_to)
            new.execute(MARK_ALL_STALE)
    return len(moves)


def _copy_job(catalog: Database, location: str, frontier: Database, target: Storage) -> str:
    """Copy a frontier, and return its location, which goes by its arguments and not its JOBDIR."""
    with frontier:
        spider = catalog.value("SELECT spider FROM jobs WHERE location = ?", location)
        digest = frontier.value("SELECT digest FROM job")
        moved_to = target.job_location(f"{spider}-{digest}", None)
        with target.frontier(moved_to) as copy, copy.transaction():
            copy.clear()
            _copy_tables(frontier, copy, tables_of(FRONTIER, but=["workers"]))
            copy.execute("UPDATE state SET value = ? WHERE name = 'location'", moved_to)
    return moved_to


def _copy_tables(source: Database, target: Database, tables: dict[str, ColumnTypes]) -> None:
    for table, columns in tables.items():
        target.load(table, list(columns), source.stream(select_sql(table, columns)))


def select_sql(table: str, columns: Collection[str]) -> str:
    return f"SELECT {', '.join(columns)} FROM {table}"


def move_job(catalog: Database, location: str, moved_to: str) -> None:
    """Give a job another location, in place of any job that has it."""
    if moved_to != location:
        catalog.execute("DELETE FROM jobs WHERE location = ?", moved_to)
        catalog.execute("UPDATE jobs SET location = ? WHERE location = ?", moved_to, location)
        catalog.execute("UPDATE passes SET job = ? WHERE job = ?", moved_to, location)
