"""A SQLite file."""

import fcntl
import hashlib
import logging
import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from crawler.errors import StorageError, StorageUnavailable
from crawler.storage.database import DamagedDatabase, Database, Record, Schema, marks
from crawler.storage.files import make_folder, storage_errors

logger = logging.getLogger(__name__)

# Checking every page of a larger file would hold up each start; its damage shows when met.
LARGEST_VERIFIED_BYTES = 256 * 1024 * 1024
BUSY_SECONDS = 10
# A new row changes a page of each index, which is written to the log and again at a checkpoint.
# Small pages and rare checkpoints keep that down.
PAGE_BYTES = 1024
CHECKPOINT_BYTES = 256_000_000
CACHE_KIB = 32_000


class _ReadOnly(StorageError):
    """The file or its folder can't be written."""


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
            version = self._check_file(verify) if path and path.exists() else 0
            self._connection = self._connect(self._mode)
            self._configure(durable)
            if version == 0:
                self._use_write_ahead_log()
                self._migrate()
            elif version < schema.version:
                self._upgrade()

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

    def _check_file(self, verify: bool) -> int:
        """Return the format version. It only reads, so that a refused file stays as it was."""
        try:
            return self._check_in_mode("mode=ro", verify)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname == "SQLITE_READONLY_ROLLBACK":
                # Killed while it was being created; only a writer can roll that back.
                return self._check_in_mode("mode=rw", verify)
            unwritable = error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY"))
            if not unwritable or Path(f"{self.path}-wal").exists():
                raise
            # Readers need a side file, which a read-only folder can't take.
            self._mode = "immutable=1"
            return self._check_in_mode(self._mode, verify)

    def _check_in_mode(self, mode: str, verify: bool) -> int:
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

    def _upgrade(self) -> None:
        """Upgrade the file or, if that is read-only, go on with an upgraded copy."""
        try:
            with _upgrade_lock(self.path):
                self._use_write_ahead_log()
                self._migrate()
        except _ReadOnly:
            with self.writable_copy() as copy:
                self._connection.close()
                self.path = copy.path
            # Writes must fail as they would on the file itself, or they would be lost.
            self._connection = self._connect("mode=ro")
            self._configure(durable=False)

    def writable_copy(self) -> "SQLite":
        """Open a temporary copy of a read-only file. Commands share it until the file changes."""
        with storage_errors(Path(gettempdir())):
            folder = _folder_of_copies()
            copy = self.path
            if copy.parent != folder:
                files = [self.path, Path(f"{self.path}-wal")]
                written = [file.stat() for file in files if file.exists() and file.stat().st_size]
                state = [(status.st_size, status.st_mtime_ns) for status in written]
                prefix = _short_hash(self.path.resolve())
                copy = folder / f"{prefix}-{_short_hash((self.schema.version, state))}.db"
                with _upgrade_lock(copy):
                    if not copy.exists():
                        for outdated in folder.glob(f"{prefix}*"):
                            outdated.unlink()
                        self._copy_to(copy)
        return SQLite(copy, self.schema, durable=False)

    def _copy_to(self, path: Path) -> None:
        if self.schema.is_slow_to_upgrade:
            logger.warning("%s can't be written, so it is copied to %s.", self.name, path)
        partial = path.with_suffix(".part")
        with self._translated_errors(), closing(sqlite3.connect(partial)) as copy:
            self._connection.backup(copy)
        partial.replace(path)

    def _version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def _run_steps_after(self, version: int) -> None:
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

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks(columns)})"
        with self._translated_errors():
            self._connection.executemany(statement, rows)

    def clear(self) -> None:
        # A virtual table goes first, and takes its own tables with it.
        for kind, name in self.rows(
            "SELECT type, name FROM sqlite_master WHERE type IN ('table', 'view')"
            " AND name NOT LIKE 'sqlite%' ORDER BY rootpage"
        ):
            self.execute(f'DROP {kind} IF EXISTS "{name}"')
        self._run_steps_after(0)

    def now(self) -> float:
        return time.time()

    def close(self) -> None:
        self._connection.close()

    def _cursor(self, sql: str, params: Sequence[Any]) -> sqlite3.Cursor:
        return self._connection.execute(sql, params)

    def _begin(self, exclusive: bool) -> None:
        self.execute("BEGIN IMMEDIATE")

    def _begin_snapshot(self) -> None:
        self.execute("BEGIN")

    def _end(self, how: str) -> None:
        if self._connection.in_transaction:
            self.execute(how)

    def _damaged(self, detail: object) -> StorageError:
        return DamagedDatabase(f"{self.name} is damaged ({detail}). Restore it or move it away.")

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
            if code.startswith("READONLY"):
                raise _ReadOnly(
                    f"Can't write {self.name}: it or its folder is read-only."
                ) from error
            if code.startswith(("FULL", "IOERR", "CANTOPEN", "PERM")):
                raise StorageError(
                    f"Can't write {self.name}: {error}. Check its free space and permissions."
                ) from error
            raise


def _folder_of_copies() -> Path:
    folder = Path(gettempdir(), f"awesome-crawler-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise StorageError(f"Others can use {folder}. Delete it, or set TMPDIR.")
    return folder


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@contextmanager
def _upgrade_lock(path: Path) -> Iterator[None]:
    """Wait for any other process that is upgrading a file, however long that takes."""
    # On the folder, since closing the file itself would drop SQLite's locks on it.
    descriptor = os.open(path.parent, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            logger.warning("Waiting for another command to upgrade %s.", path)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _statements(script: str) -> Iterator[str]:
    # executescript() would commit the migration's transaction first.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
