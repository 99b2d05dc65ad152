"""Moments of a crawl, kept for the report's charts."""

from collections.abc import Iterable
from typing import NamedTuple

from crawler.storage.database import Database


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


_COLUMNS = ", ".join(Sample._fields)


def write_samples(db: Database, pass_id: int, samples: Iterable[Sample]) -> None:
    rows = [(pass_id, *sample._replace(at=db.now())) for sample in samples]
    db.execute_values(f"INSERT INTO samples (pass_id, {_COLUMNS}) VALUES {{}}", rows)


def read_samples(db: Database, pass_id: int) -> list[Sample]:
    query = f"SELECT {_COLUMNS} FROM samples WHERE pass_id = ? ORDER BY at, done"
    return [Sample(*row) for row in db.stream(query, pass_id)]
