"""What `retry` and `reparse` change in a job that they are not running."""

from collections.abc import Iterable

from crawler.storage.database import Database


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


def mark_mended(db: Database, keys: Iterable[str]) -> None:
    """`reparse` has read these failed pages. A pass still open goes on to follow their links."""
    with db.transaction():
        state = "done" if db.value("SELECT finished FROM job") else "queued"
        db.execute_in(
            "UPDATE urls SET state = ?, outcome = 'ok', reason = NULL"
            " WHERE state = 'done' AND key IN ({})",
            keys,
            state,
        )
