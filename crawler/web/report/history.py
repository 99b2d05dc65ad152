"""What the catalog remembers of a pass."""

from typing import NamedTuple

from crawler.storage.database import Database


class ReportedPass(NamedTuple):
    """A row of `passes`, with its job's spider."""

    id: int
    spider: str | None
    started_at: float
    finished_at: float | None
    is_first: bool


def latest_pass(db: Database) -> ReportedPass | None:
    """The pass that was at work last, which for a resumed one is not the last to start."""
    row = db.row(
        """
        SELECT p.id, j.spider, p.started_at, p.finished_at,
            NOT EXISTS (SELECT 1 FROM passes o WHERE o.job = p.job AND o.id < p.id)
        FROM passes p LEFT JOIN jobs j ON j.location = p.job
        ORDER BY coalesce((SELECT max(at) FROM samples WHERE pass_id = p.id), p.started_at) DESC,
            p.id DESC
        LIMIT 1
        """
    )
    return ReportedPass(*row) if row else None
