"""A pass: one walk from the seeds to the end, over any number of runs and workers."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import orjson

from crawler.engine.frontier.queue import PAST_DEPTH_LIMIT, Queue
from crawler.engine.frontier.rows import NewRow
from crawler.storage.database import Database


@dataclass(frozen=True)
class JobSpec:
    spider: str
    arguments: dict[str, object]
    digest: str
    location: str
    depth_limit: int
    github_url: str | None


class Pass(NamedTuple):
    id: int
    started_at: float
    start: Literal["new", "resumed", "refresh"]


def begin(queue: Queue, catalog: Database, job: JobSpec, seeds: Iterable[NewRow]) -> Pass:
    """Join the pass in hand, or start one."""
    db = queue.db
    with db.transaction():
        catalog_id = _register(catalog, job)
        stored = db.row(
            "SELECT pass_id, started_at, depth_limit, finished FROM job"
            " WHERE catalog_id = ? AND digest = ?",
            *(catalog_id, job.digest),
        )
        if stored and not stored[3]:
            if stored[2] != job.depth_limit:
                _apply_depth_limit(db, job.depth_limit)
            return Pass(stored[0], stored[1], "resumed")
        with catalog.transaction():
            now = catalog.now()
            pass_id = catalog.value(
                "INSERT INTO passes (job, started_at) VALUES (?, ?) RETURNING id", job.location, now
            )
        db.execute("DELETE FROM urls")
        db.execute("DELETE FROM job")
        db.execute(
            "INSERT INTO job VALUES (?, ?, ?, ?, ?, 0)",
            *(catalog_id, job.digest, pass_id, now, job.depth_limit),
        )
        queue.add(seeds)
    return Pass(pass_id, now, "refresh" if stored else "new")


def _register(catalog: Database, job: JobSpec) -> str:
    """Enter the job in the catalog. The id tells a frontier if its catalog was replaced."""
    arguments = orjson.dumps(job.arguments).decode()
    with catalog.transaction():
        catalog.execute(
            "INSERT INTO meta VALUES ('id', ?) ON CONFLICT DO NOTHING", uuid.uuid4().hex
        )
        if job.github_url:
            catalog.upsert("meta", "name", [{"name": "github_url", "value": job.github_url}])
        entry = {"location": job.location, "spider": job.spider, "arguments": arguments}
        catalog.upsert("jobs", "location", [entry])
        return str(catalog.value("SELECT value FROM meta WHERE name = 'id'"))


def _apply_depth_limit(db: Database, limit: int) -> None:
    db.execute("UPDATE job SET depth_limit = ?", limit)
    deepest = limit or 2**31
    db.execute(
        "UPDATE urls SET state = 'queued', reason = NULL"
        " WHERE state = 'skipped' AND barred = 0 AND depth <= ?",
        deepest,
    )
    db.execute(
        "UPDATE urls SET state = 'skipped', reason = ?"
        " WHERE state IN ('queued', 'dead') AND depth > ?",
        *(PAST_DEPTH_LIMIT, deepest),
    )


def is_open(db: Database, pass_id: int) -> bool:
    return bool(db.value("SELECT 1 FROM job WHERE pass_id = ? AND finished = 0", pass_id))
