"""Where things are kept: in DATA_DIR, or in PostgreSQL when DATABASE_URL is set."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

from crawler.errors import BadUsage, StorageError, needs_extra
from crawler.storage.database import Database, Schema
from crawler.storage.schemas import CATALOG, FRONTIER, HOSTS
from crawler.storage.sqlite import SQLite

NAMESPACE = "awesome_crawler"
POSTGRES_SCHEMES = ("postgresql://", "postgres://")


class Settings(Protocol):
    """As much of Scrapy's settings as code that imports no Scrapy needs."""

    def get(self, name: str, default: Any = None) -> Any: ...
    def getbool(self, name: str, default: bool = False) -> bool: ...


class PlainSettings(dict[str, Any]):
    """A dict that can stand for Scrapy's settings, in code that imports no Scrapy."""

    def getbool(self, name: str, default: bool = False) -> bool:
        spelled = str(self.get(name, default)).lower()
        if spelled not in ("1", "true", "0", "false"):
            raise ValueError(f"{name} must be True or False.")
        return spelled in ("1", "true")


@dataclass(frozen=True)
class Storage:
    """Opens the catalog, the host table and each job's frontier."""

    data_dir: Path
    database_url: str | None = field(default=None, repr=False)

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        url = settings.get("DATABASE_URL") or None
        if url and not url.startswith(POSTGRES_SCHEMES):
            raise BadUsage("DATABASE_URL must start with postgresql://")
        return cls(Path(settings.get("DATA_DIR", "data")).expanduser(), url)

    @property
    def catalog_path(self) -> Path:
        return self.data_dir / "catalog.db"

    def catalog(self, *, verify: bool = False) -> Database:
        """Open the catalog, creating it if there is none."""
        return self._open(self.catalog_path, NAMESPACE, CATALOG, verify=verify)

    def existing_catalog(self) -> Database:
        if not self.database_url and not self.catalog_path.exists():
            raise StorageError(
                f"There is no catalog at {self.catalog_path}. Crawl first, or set DATA_DIR."
            )
        return self.catalog()

    def hosts(self) -> Database:
        # Written at every request, and a power cut may cost its last moments without harm.
        return self._open(self.data_dir / "hosts.db", f"{NAMESPACE}_hosts", HOSTS, durable=False)

    def job_location(self, name: str, jobdir: str | None) -> str:
        """Return the catalog's name for a job: relative within DATA_DIR, so that can be moved."""
        if self.database_url or not jobdir:
            return f"jobs/{name}"
        folder = Path(jobdir).expanduser().resolve()
        data_dir = self.data_dir.resolve()
        return str(folder.relative_to(data_dir) if folder.is_relative_to(data_dir) else folder)

    def frontier(self, location: str, *, verify: bool = False) -> Database:
        namespace = f"{NAMESPACE}_job_{hashlib.sha256(location.encode()).hexdigest()[:16]}"
        return self._open(self._frontier_path(location), namespace, FRONTIER, verify=verify)

    def frontiers(self, catalog: Database) -> Iterator[tuple[str, Database]]:
        """Open each job's frontier, but for deleted ones. The caller closes them."""
        for (location,) in catalog.rows("SELECT location FROM jobs ORDER BY location"):
            if self.database_url or self._frontier_path(location).exists():
                yield location, self.frontier(location)

    def shared_jobs(self) -> list[str]:
        """Return the locations of the jobs in PostgreSQL, and write nothing there."""
        with self._bare_connection() as db:
            schemas = db.rows(
                "SELECT schemaname FROM pg_tables WHERE tablename = 'state' AND schemaname ~ ?",
                f"^{NAMESPACE}_job_[0-9a-f]+$",
            )
            query = "SELECT value FROM {}.state WHERE name = 'location'"
            return sorted(filter(None, (db.value(query.format(name)) for (name,) in schemas)))

    def has_catalog(self) -> bool:
        if not self.database_url:
            return self.catalog_path.exists()
        with self._bare_connection() as db:
            return bool(db.value("SELECT 1 FROM pg_tables WHERE schemaname = ?", NAMESPACE))

    def _bare_connection(self) -> Database:
        """Connect to PostgreSQL with a format that has no tables, so that none is made."""
        return self._open(self.catalog_path, f"{NAMESPACE}_none", Schema("none", "", steps=()))

    def _frontier_path(self, location: str) -> Path:
        return self.data_dir / location / "frontier.db"

    def _open(
        self,
        path: Path,
        namespace: str,
        schema: Schema,
        *,
        verify: bool = False,
        durable: bool = True,
    ) -> Database:
        if not self.database_url:
            return SQLite(path, schema, verify=verify, durable=durable)
        with needs_extra("postgres", "DATABASE_URL"):
            from crawler.storage.postgres import Postgres
        return Postgres(self.database_url, namespace, schema, durable=durable)
