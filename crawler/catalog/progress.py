"""How a pass went, as the catalog keeps it: samples of its progress, and how much it missed."""

from collections.abc import Iterable
from typing import NamedTuple

from crawler.storage.database import Database

# A URL that robots.txt has always disallowed hides no change.
LATEST_PASS = """
    SELECT p.id, j.spider, p.started_at, p.finished_at,
        NOT EXISTS (SELECT 1 FROM passes o WHERE o.job = p.job AND o.id < p.id),
        (
            SELECT count(*) FROM visits v WHERE v.pass_id = p.id AND (
                v.outcome IN ('failed', 'queued')
                OR (v.outcome = 'disallowed' AND v.fetched_at IS NOT NULL)
            )
        )
    FROM (
        SELECT * FROM passes
        ORDER BY coalesce((SELECT max(at) FROM samples WHERE pass_id = passes.id), started_at) DESC,
            id DESC
        LIMIT 1
    ) p LEFT JOIN jobs j ON j.location = p.job
"""


class LatestPass(NamedTuple):
    """A row of `passes`, with its job's spider."""

    id: int
    spider: str | None
    started_at: float
    finished_at: float | None
    is_first: bool
    # How many URLs it could not read.
    unread: int

    def gaps(self) -> str:
        """Say why it may have missed changes, or return "" if it can't have."""
        sentences = []
        if not self.finished_at:
            sentences.append("The latest pass is not finished.")
        if self.unread:
            sentences.append(
                f"The crawl could not read {self.unread:,} of its URLs, "
                "whose last good records stand."
            )
        return " ".join(sentences)


def latest_pass(db: Database) -> LatestPass | None:
    """Return the pass that was at work last, which for a resumed one is not the last to start."""
    row = db.row(LATEST_PASS)
    return LatestPass(*row) if row else None


class Sample(NamedTuple):
    """A pass's progress, and its busiest host's state, at one moment."""

    done: int
    queued: int
    host: str | None
    latency: float | None
    delay: float | None
    pause: str | None
    # Set as it is written, by the clock that all workers share.
    at: float = 0.0


SAMPLE_COLUMNS = ", ".join(Sample._fields)


def write_samples(db: Database, pass_id: int, samples: Iterable[Sample]) -> None:
    rows = [(pass_id, *sample._replace(at=db.now())) for sample in samples]
    db.execute_values(f"INSERT INTO samples (pass_id, {SAMPLE_COLUMNS}) VALUES {{}}", rows)


def read_samples(db: Database, pass_id: int) -> list[Sample]:
    query = f"SELECT {SAMPLE_COLUMNS} FROM samples WHERE pass_id = ? ORDER BY at, done"
    return [Sample(*row) for row in db.stream(query, pass_id)]
