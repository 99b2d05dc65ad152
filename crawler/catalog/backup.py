"""Copies a crawl from SQLite to PostgreSQL."""

from contextlib import ExitStack

from crawler.engine.passes import lock_job
from crawler.errors import StorageError
from crawler.storage import Storage
from crawler.storage.database import Database

# The search index and the ranks are built anew from these.
CATALOG_TABLES = (
    "meta",
    "jobs",
    "passes",
    "visits",
    "repos",
    "links",
    "renames",
    "star_history",
    "pages",
    "texts",
    "stale",
    "events",
    "list_pages",
    "pending_entries",
    "histories",
    "listing_days",
    "site_passes",
    "held_answers",
    "job_pages",
    "samples",
    "loose_pages",
    "embedding",
    "vectors",
)
FRONTIER_TABLES = ("job", "urls", "state", "delta_keys")
NUMBERED_TABLES = ("passes", "links", "pages", "events", "urls")


def migrate(source: Storage, target: Storage) -> int:
    """Returns how many jobs were copied. The catalog goes last, so a failure can be repeated."""
    with ExitStack() as stack:
        old = stack.enter_context(source.existing_catalog())
        new = stack.enter_context(target.catalog())
        if new.value("SELECT count(*) FROM jobs"):
            raise StorageError(f"{new.name} already holds a crawl. Name an empty database.")
        moves = {}
        for location, frontier in source.frontiers(old):
            stack.enter_context(frontier)
            stack.enter_context(lock_job(source.data_dir / location))
            spider = old.value("SELECT spider FROM jobs WHERE location = ?", location)
            name = f"{spider}-{frontier.value('SELECT digest FROM job')}"
            # On PostgreSQL a job goes by its arguments, whatever its JOBDIR was.
            moves[location] = target.job_location(name, None)
            with target.frontier(moves[location]) as copy, copy.transaction():
                _copy(frontier, copy, FRONTIER_TABLES)
                copy.execute("UPDATE state SET value = ? WHERE name = 'location'", moves[location])
        with new.transaction():
            _copy(old, new, CATALOG_TABLES)
            for location, moved_to in moves.items():
                if moved_to not in moves:
                    job = new.row("SELECT spider, arguments FROM jobs WHERE location = ?", location)
                    assert job
                    entry = {"location": moved_to, "spider": job[0], "arguments": job[1]}
                    new.upsert("jobs", "location", [entry])
                    new.execute("UPDATE passes SET job = ? WHERE job = ?", moved_to, location)
                    new.execute("DELETE FROM jobs WHERE location = ?", location)
            new.execute_values(
                "INSERT INTO stale (key) VALUES {} ON CONFLICT DO NOTHING",
                old.stream("SELECT key FROM ranked UNION SELECT key FROM list_weights"),
            )
    return len(moves)


def _copy(source: Database, target: Database, tables: tuple[str, ...]) -> None:
    for table in tables:
        target.execute(f"DELETE FROM {table}")
        rows = source.stream(f"SELECT * FROM {table}")
        target.execute_values(f"INSERT INTO {table} VALUES {{}}", rows)
        if table in NUMBERED_TABLES:
            target.rows(
                f"SELECT setval(pg_get_serial_sequence(?, 'id'), max(id)) FROM {table}", table
            )
