"""Finds the jobs that `status` and `retry` work on."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from crawler.storage import Settings, Storage
from crawler.storage.database import Database
from crawler.storage.locations import NAMESPACE


class StoredJob(NamedTuple):
    """A job, with its frontier open. A plain spider's has no catalog and no seeds."""

    location: str
    spider: str
    frontier: Database
    catalog: Database | None = None
    seeds: str = ""


@contextmanager
def stored_jobs(
    storage: Storage, settings: Settings
) -> Iterator[tuple[Database | None, list[StoredJob]]]:
    """The catalog and all jobs, or just the plain spider's job that JOBDIR names."""
    with ExitStack() as stack:
        folder = Path(settings.get("JOBDIR") or "").expanduser()
        if (
            settings.get("JOBDIR")
            and not storage.database_url
            and (folder / "frontier.db").exists()
        ):
            frontier = stack.enter_context(Storage(folder).frontier("."))
            if spider := _plain_spider(frontier):
                yield None, [StoredJob(str(folder), spider, frontier)]
                return
        catalog, jobs = stack.enter_context(storage.existing_catalog()), []
        for location, frontier in storage.frontiers(catalog):
            jobs.append(_catalog_job(location, stack.enter_context(frontier), catalog))
        for location in _locations_in_postgres(catalog):
            frontier = stack.enter_context(storage.frontier(location))
            if spider := _plain_spider(frontier):
                jobs.append(StoredJob(location, spider, frontier))
        yield catalog, jobs


def _plain_spider(frontier: Database) -> str | None:
    spider: str | None = frontier.value("SELECT digest FROM job WHERE catalog_id = ''")
    return spider


def _catalog_job(location: str, frontier: Database, catalog: Database) -> StoredJob:
    job = catalog.row("SELECT spider, arguments FROM jobs WHERE location = ?", location)
    assert job
    arguments = json.loads(job[1])
    more = arguments["seed_count"] - len(arguments["seeds"])
    seeds = ", ".join(arguments["seeds"]) + (f" and {more:,} more" if more else "")
    return StoredJob(location, job[0], frontier, catalog, seeds)


def _locations_in_postgres(db: Database) -> list[str]:
    if db.dialect != "postgres":
        return []
    schemas = db.rows(
        "SELECT schemaname FROM pg_tables WHERE tablename = 'state' AND schemaname ~ ?",
        f"^{NAMESPACE}_job_[0-9a-f]+$",
    )
    query = "SELECT value FROM {}.state WHERE name = 'location'"
    return sorted(filter(None, (db.value(query.format(schema)) for (schema,) in schemas)))
