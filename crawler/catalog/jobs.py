"""Finds stored jobs, makes sure that none is running, and queues their failed URLs again."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from crawler.engine.passes import has_workers
from crawler.errors import StorageError
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.storage.files import lock_folder

# As a frontier's `catalog_id`, this matches no catalog, so its job's next run starts a new pass.
RESTORED = "restored"


class StoredJob(NamedTuple):
    """A job, with its frontier open. A plain spider's has no catalog and no seeds."""

    location: str
    spider: str
    frontier: Database
    catalog: Database | None = None
    seeds: str = ""


@contextmanager
def stored_jobs(
    storage: Storage, jobdir: str | None, *, expects_catalog: bool
) -> Iterator[tuple[Database | None, list[StoredJob]]]:
    """Open the catalog and all jobs, or just the plain spider's job that `jobdir` names."""
    with ExitStack() as stack:
        folder = Path(jobdir).expanduser() if jobdir else None
        if folder and not storage.database_url and (folder / "frontier.db").exists():
            frontier = stack.enter_context(Storage(folder).frontier("."))
            if spider := _plain_spider(frontier):
                yield None, [StoredJob(str(folder), spider, frontier)]
                return
        locations = storage.shared_jobs() if storage.database_url else []
        catalog = None
        jobs = []
        # A project that has only the add-on is not told to make a catalog, nor given one.
        if expects_catalog or storage.has_catalog():
            catalog = stack.enter_context(storage.existing_catalog())
            for location, frontier in storage.frontiers(catalog):
                jobs.append(_catalog_job(location, stack.enter_context(frontier), catalog))
        for location in locations:
            frontier = stack.enter_context(storage.frontier(location))
            if spider := _plain_spider(frontier):
                jobs.append(StoredJob(location, spider, frontier))
        if not catalog and not jobs:
            raise StorageError(_no_job_message(storage, folder))
        yield catalog, jobs


def _plain_spider(frontier: Database) -> str | None:
    spider: str | None = frontier.value("SELECT digest FROM job WHERE catalog_id = ''")
    return spider


def _catalog_job(location: str, frontier: Database, catalog: Database) -> StoredJob:
    job = catalog.row("SELECT spider, arguments FROM jobs WHERE location = ?", location)
    assert job
    spider, stored_arguments = job
    arguments = json.loads(stored_arguments)
    more = arguments["seed_count"] - len(arguments["seeds"])
    shown = filter(None, [arguments.get("search"), *arguments["seeds"]])
    seeds = ", ".join(shown) + (f" and {more:,} more" if more else "")
    return StoredJob(location, spider, frontier, catalog, seeds)


def _no_job_message(storage: Storage, folder: Path | None) -> str:
    if storage.database_url:
        return "There is no job at DATABASE_URL. Crawl with it first."
    if folder:
        return f"There is no job in {folder}. Crawl with this JOBDIR first."
    return "Name the job's folder with -s JOBDIR=FOLDER. A crawl with no JOBDIR keeps no job."


@contextmanager
def no_crawl_running(storage: Storage, catalog: Database) -> Iterator[None]:
    """Raise StorageError if one of the catalog's jobs is running. On SQLite, keep them out too."""
    with ExitStack() as stack:
        for (location,) in catalog.rows("SELECT location FROM jobs"):
            if storage.database_url:
                with storage.frontier(location) as frontier:
                    if has_workers(frontier):
                        raise StorageError(f"A crawl is using {location}. Stop it first.")
            elif (storage.data_dir / location).is_dir():
                stack.enter_context(lock_folder(storage.data_dir / location))
        yield


def requeue_failed(db: Database, catalog: Database | None) -> int:
    """Queue a job's failed URLs again, reopening its pass. Returns how many."""
    with db.transaction():
        failed = db.rows(
            "UPDATE urls SET state = 'queued', outcome = NULL, reason = NULL, attempts = 0,"
            " crashes = 0, rate_limits = 0, not_before = 0"
            " WHERE outcome = 'failed' AND state IN ('done', 'queued') RETURNING key"
        )
        if failed:
            pass_id = db.value("UPDATE job SET finished = 0 RETURNING pass_id")
        if failed and catalog:
            with catalog.transaction():
                catalog.execute("UPDATE passes SET finished_at = NULL WHERE id = ?", pass_id)
                catalog.execute_in(
                    "UPDATE visits SET outcome = 'queued', reason = 'to be retried'"
                    " WHERE outcome = 'failed' AND key IN ({})",
                    [key for (key,) in failed],
                )
    return len(failed)
