"""A SQLite file."""

import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from crawler.errors import StorageError, StorageUnavailable
from crawler.storage.database import Database, Record, Schema
from crawler.storage.files import make_folder, storage_errors

# Checking every page of a larger file would hold up each start; its damage shows when met.
LARGEST_VERIFIED_BYTES = 256 * 1024 * 1024
BUSY_SECONDS = 10
# A new row changes a page of each index, which is written to the log and again at a checkpoint.
# Small pages and rare checkpoints keep that down.
PAGE_BYTES = 2048
CHECKPOINT_BYTES = 64_000_000
CACHE_KIB = 32_000


class SQLite(Database):
    """A connection to a file, which is checked, created or migrated as it is opened."""

    dialect = "sqlite"

    def __init__(
        self, path: Path | None, schema: Schema, *, verify: bool = False, durable: bool = True
    ) -> None:
        """With no `path`, the database is in memory."""
        self.path = path or Path("memory")
        self.name = str(path)
        self.schema = schema
        self._application_id = zlib.crc32(f"awesome-crawler {schema.name}".encode()) >> 1
        self._mode = "mode=rwc" if path else "mode=memory"
        with storage_errors(self.path), self._translated_errors():
            make_folder(self.path.parent)
            version = self._inspect(verify) if path and path.exists() else 0
            self._connection = self._connect(self._mode)
            self._configure(durable)
            if version < schema.version:
                self._migrate()

    def _connect(self, mode: str) -> sqlite3.Connection:
        return sqlite3.connect(
            f"{self.path.absolute().as_uri()}?{mode}",
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )

    def _configure(self, durable: bool) -> None:
        # A file that exists keeps its page size.
        self.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        self.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
        # Or each statement of many rows writes its undo journal to a temporary file.
        self.execute("PRAGMA temp_store = MEMORY")
        if durable:
            pages = CHECKPOINT_BYTES // self.value("PRAGMA page_size")
            self.execute(f"PRAGMA wal_autocheckpoint = {pages}")

    def _inspect(self, verify: bool) -> int:
        """Return the format version, read-only so that a refused file stays as it was."""
        try:
            return self._read_version("mode=ro", verify)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname == "SQLITE_READONLY_ROLLBACK":
                # Killed while it was being created; only a writer can roll that back.
                return self._read_version("mode=rw", verify)
            unwritable = error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY"))
            if not unwritable or Path(f"{self.path}-wal").exists():
                raise
            # Readers need a side file, which a read-only folder can't take.
            self._mode = "immutable=1"
            return self._read_version(self._mode, verify)

    def _read_version(self, mode: str, verify: bool) -> int:
        with closing(self._connect(mode)) as connection:
            application_id, version, tables = connection.execute(
                "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if tables and application_id != self._application_id:
                raise StorageError(f"{self.name} is not an awesome-crawler {self.schema.name}.")
            self._refuse_newer(version)
            if verify and self.path.stat().st_size <= LARGEST_VERIFIED_BYTES:
                (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
                if verdict != "ok":
                    raise self._damaged(verdict.splitlines()[-1])
        return int(version)

    def _migrate(self) -> None:
        self._use_write_ahead_log()
        with self.transaction():
            # Read again under the lock: another process may have been quicker.
            version = self.value("PRAGMA user_version")
            for script in self.schema.scripts_after(version, self.dialect):
                for statement in _statements(script):
                    self.execute(statement)
            self.execute(f"PRAGMA application_id = {self._application_id}")
            self.execute(f"PRAGMA user_version = {self.schema.version}")

    def _use_write_ahead_log(self) -> None:
        # SQLite doesn't wait for the lock that this switch needs.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self.rows("PRAGMA journal_mode = WAL")
                return
            except StorageUnavailable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def stream(self, sql: str, *params: Any) -> Iterator[Record]:
        with self._translated_errors():
            cursor = self._cursor(sql, params)
            while rows := cursor.fetchmany(500):
                yield from rows

    def now(self) -> float:
        return time.time()

    def close(self) -> None:
        self._connection.close()

    def _cursor(self, sql: str, params: Sequence[Any]) -> sqlite3.Cursor:
        return self._connection.execute(sql, params)

    def _begin(self, exclusive: bool) -> None:
        self.execute("BEGIN IMMEDIATE")

    def _end(self, how: str) -> None:
        if self._connection.in_transaction:
            self.execute(how)

    def _damaged(self, detail: object) -> StorageError:
        return StorageError(f"{self.name} is damaged ({detail}). Restore it or move it away.")

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            if code.startswith(("BUSY", "LOCKED")):
                raise StorageUnavailable(f"{self.name} is locked by another program.") from error
            if code.startswith(("CORRUPT", "NOTADB")):
                raise self._damaged(error) from error
            if code.startswith(("FULL", "IOERR", "CANTOPEN", "READONLY", "PERM")):
                raise StorageError(
                    f"Can't write {self.name}: {error}. Check its free space and permissions."
                ) from error
            raise


def _statements(script: str) -> Iterator[str]:
    # executescript() would commit the migration's transaction first.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
