"""The interface of both databases. SQL is written once, with `?` for a parameter."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from itertools import chain, islice
from typing import Any, Self, TypeVar

from crawler.errors import StorageError

logger = logging.getLogger(__name__)

T = TypeVar("T")
Record = tuple[Any, ...]
# The most that a user may give as a limit or a count. Sums of these still fit an integer column.
LARGEST_NUMBER = 10**12


def chunked(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def marks(values: Sized) -> str:
    return ",".join("?" * len(values))


class DamagedDatabase(StorageError):
    """A database's file is corrupt."""


@dataclass(frozen=True)
class Schema:
    """A database's format, as one step a version. Released steps never change.

    A step is one or more SQL files of `package`. `{dialect}` in a name picks one by database.
    """

    name: str
    package: str
    steps: tuple[tuple[str, ...], ...]
    # Its tables change too fast for PostgreSQL's statistics, which then choose table scans.
    is_volatile: bool = False
    is_slow_to_upgrade: bool = False

    @property
    def version(self) -> int:
        return len(self.steps)

    def scripts_after(self, version: int, dialect: str) -> Iterator[str]:
        for name in chain.from_iterable(self.steps[version:]):
            yield (files(self.package) / name.format(dialect=dialect)).read_text("utf-8")


class Database(ABC):
    """A connection, for one thread at a time. Driver errors come out as `StorageError`."""

    dialect: str
    # How messages name this database. Never holds a password.
    name: str
    schema: Schema

    def execute(self, sql: str, *params: Any) -> int:
        """Run a statement and return how many rows it changed."""
        with self._translated_errors():
            return int(self._cursor(sql, params).rowcount)

    def rows(self, sql: str, *params: Any) -> list[Record]:
        with self._translated_errors():
            return list(self._cursor(sql, params).fetchall())

    def row(self, sql: str, *params: Any) -> Record | None:
        return next(iter(self.rows(sql, *params)), None)

    def value(self, sql: str, *params: Any) -> Any:
        row = self.row(sql, *params)
        return row[0] if row else None

    def rows_in(self, sql: str, values: Iterable[Any], *params: Any) -> list[Record]:
        """Run a query whose `{}`, after any other parameter, is a list of `values`."""
        found = []
        for chunk in chunked(values):
            found += self.rows(sql.format(marks(chunk)), *params, *chunk)
        return found

    def execute_in(self, sql: str, values: Iterable[Any], *params: Any) -> None:
        """Run a statement whose `{}`, after any other parameter, is a list of `values`."""
        for chunk in chunked(values):
            self.execute(sql.format(marks(chunk)), *params, *chunk)

    def execute_values(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        """Run a statement whose `{}` is the body of a VALUES clause.

        Many rows a statement save round trips on PostgreSQL, and on SQLite spare the
        writing thread a wait for the interpreter lock after every row.
        """
        for chunk in chunked(rows, 200):
            values = ",".join([f"({marks(chunk[0])})"] * len(chunk))
            self.execute(sql.format(values), *chain.from_iterable(chunk))

    def upsert(
        self, table: str, key: str, records: Sequence[dict[str, Any]], only: Sequence[str] = ()
    ) -> None:
        """Insert records. `key` lists the unique columns.

        A row that exists has its columns overwritten: those in `only`, or else all of the record's.
        """
        if records:
            updates = ", ".join(f"{column} = excluded.{column}" for column in only or records[0])
            self.execute_values(
                f"INSERT INTO {table} ({', '.join(records[0])}) VALUES {{}}"
                f" ON CONFLICT ({key}) DO UPDATE SET {updates}",
                (tuple(record.values()) for record in records),
            )

    @contextmanager
    def transaction(self, *, exclusive: bool = True) -> Iterator[None]:
        """Commit on success. Exclusive transactions of all processes run one at a time."""
        try:
            self._begin(exclusive)
            yield
            self._end("COMMIT")
        except BaseException:
            with suppress(StorageError):
                self._end("ROLLBACK")
            raise

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Have every query see the database as the first one does, without holding up writers."""
        try:
            self._begin_snapshot()
            yield
        finally:
            with suppress(StorageError):
                self._end("ROLLBACK")

    def _migrate(self) -> None:
        """Create the tables, or bring them to the newest format, in one transaction."""
        with self.transaction():
            # Read under the lock, since another process may have been quicker.
            version = self._version()
            self._refuse_newer(version)
            if version == self.schema.version:
                return
            if version and self.schema.is_slow_to_upgrade:
                logger.warning(
                    "Upgrading %s from format %d to %d.", self.name, version, self.schema.version
                )
            self._run_steps_after(version)

    def _refuse_newer(self, version: int) -> None:
        if version > self.schema.version:
            raise StorageError(
                f"{self.name} is from a newer release (format {version}; this one reads up to "
                f"{self.schema.version}). Upgrade awesome-crawler to open it."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def stream(self, sql: str, *params: Any) -> Iterator[Record]:
        """Yield the rows of a query, without holding them all in memory."""

    @abstractmethod
    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Fill an empty table in bulk, within a transaction."""

    @abstractmethod
    def clear(self) -> None:
        """Make the database as new, within a transaction."""

    @abstractmethod
    def now(self) -> float:
        """Return seconds since the epoch, on the clock that all of this database's users share."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _version(self) -> int: ...

    @abstractmethod
    def _run_steps_after(self, version: int) -> None: ...

    @abstractmethod
    def _cursor(self, sql: str, params: Sequence[Any]) -> Any: ...

    @abstractmethod
    def _begin(self, exclusive: bool) -> None: ...

    @abstractmethod
    def _begin_snapshot(self) -> None: ...

    @abstractmethod
    def _end(self, how: str) -> None: ...

    @abstractmethod
    def _translated_errors(self) -> AbstractContextManager[None]: ...
