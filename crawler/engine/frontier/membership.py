"""Who is at work on a frontier, and the return of dead workers' leases."""

import fcntl
import time
from pathlib import Path
from typing import IO

from crawler.engine.frontier.queue import SUSPECT_CRASHES
from crawler.errors import StorageError
from crawler.storage.database import Database
from crawler.storage.files import make_folder, storage_errors

LEASE_SECONDS = 20.0
HEARTBEAT_SECONDS = 2.0
# After a database outage every lease looks dead, until its worker has had time to come back.
GRACE_SECONDS = 8.0


def lock_job(folder: Path) -> IO[bytes]:
    """Keep other crawls out of a JOBDIR until the file is closed or the process ends."""
    with storage_errors(folder):
        make_folder(folder)
        lock = (folder / "lock").open("ab")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise StorageError(f"Another crawl is already using {folder}.") from None
    return lock


class Membership:
    """One worker's heartbeat."""

    def __init__(self, db: Database, worker: str) -> None:
        self._db, self._worker = db, worker
        self._next_beat = self._trusted_at = 0.0

    def join(self, *, alone: bool) -> None:
        """`alone`: we hold the job's lock, so any other worker on record is dead."""
        if alone:
            with self._db.transaction():
                self._db.execute("DELETE FROM workers")
        self.beat()

    def lost_contact(self) -> None:
        self._next_beat, self._trusted_at = 0.0, time.monotonic() + GRACE_SECONDS

    def beat(self) -> None:
        """Renew our leases, however long their pages take, and return those of the dead."""
        if time.monotonic() < self._next_beat:
            return
        with self._db.transaction():
            now = self._db.now()
            entry = {"name": self._worker, "expires_at": now + LEASE_SECONDS}
            self._db.upsert("workers", "name", [entry])
            if time.monotonic() >= self._trusted_at:
                # One that expires far ahead was stamped by a clock that has since been set back.
                self._db.execute(
                    "DELETE FROM workers WHERE expires_at < ? OR expires_at > ?",
                    now,
                    now + 2 * LEASE_SECONDS,
                )
                # A suspect is charged only once it is really asked for; see `Queue.charge`.
                self._db.execute(
                    "UPDATE urls SET state = 'queued', worker = NULL,"
                    " crashes = CASE WHEN crashes < ? THEN crashes + 1 ELSE crashes END"
                    " WHERE state = 'leased' AND worker NOT IN (SELECT name FROM workers)",
                    SUSPECT_CRASHES,
                )
        self._next_beat = time.monotonic() + HEARTBEAT_SECONDS

    def leave(self) -> None:
        self._db.execute("DELETE FROM workers WHERE name = ?", self._worker)


def living_workers(db: Database) -> set[str]:
    return {name for (name,) in db.rows("SELECT name FROM workers")}


def has_workers(db: Database) -> bool:
    """Whether a crawl has shown signs of life in the last few heartbeats."""
    recent = db.now() + LEASE_SECONDS - 3 * HEARTBEAT_SECONDS
    return bool(db.value("SELECT 1 FROM workers WHERE expires_at > ?", recent))
