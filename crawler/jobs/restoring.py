"""Notices a catalog that is older than its job's queue, as one restored from a backup is.

Both count the job's commits. The catalog is written first, so its count is never the lower.
"""

import logging

from crawler.catalog.writer import commits_of
from crawler.storage.database import Database

logger = logging.getLogger(__name__)

COMMITS = "catalog_commits"


def note_commits(frontier: Database, count: int) -> None:
    frontier.upsert("state", "name", [{"name": COMMITS, "value": str(count)}])


def end_pass_if_restored(frontier: Database, catalog: Database, catalog_id: str) -> None:
    """Its queue says that pages are done which the catalog lacks, so a new pass must begin."""
    with frontier.transaction():
        query = "SELECT digest, pass_id FROM job WHERE finished = 0 AND catalog_id = ?"
        if not (job := frontier.row(query, catalog_id)):
            return
        expected = frontier.value("SELECT value FROM state WHERE name = ?", COMMITS)
        has_pass = catalog.value("SELECT 1 FROM passes WHERE id = ?", job[1])
        if not has_pass or commits_of(catalog, job[0]) < int(expected or 0):
            logger.warning(
                "The catalog is older than this job's queue, so the pass starts again. "
                "Pages that the catalog has are reused."
            )
            frontier.execute("UPDATE job SET finished = 1")
