"""Search by meaning, where `embed` has made vectors."""

from collections.abc import Callable, Collection
from threading import Lock
from typing import TYPE_CHECKING

from crawler.errors import CrawlerError, needs_extra
from crawler.storage.database import Database

if TYPE_CHECKING:
    from crawler.search.model import Model
    from crawler.search.vectors import Vectors

NEAREST = 200
# Texts less alike than this have nothing to do with each other.
LEAST_COSINE = 0.35


class Meaning:
    """Holds the model and the vectors from one search to the next. Threads may share one."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._lock = Lock()
        self._embedding: tuple[str, float] | None = None
        self._models: dict[str, Model] = {}
        self._vectors: Vectors | None = None

    def cosines(self, db: Database, text: str, keys: Collection[str]) -> dict[str, float]:
        """For those of `keys` that have a vector, and for what else is near `text`."""
        vectors = self._current(db)
        found = vectors.likeness(text, keys, NEAREST) if vectors else {}
        return {
            key: cosine for key, cosine in found.items() if cosine > LEAST_COSINE or key in keys
        }

    def _current(self, db: Database) -> "Vectors | None":
        embedding = db.row(
            "SELECT model, edition FROM embedding WHERE EXISTS (SELECT 1 FROM vectors)"
        )
        with self._lock:
            if embedding != self._embedding:
                self._embedding, self._vectors = embedding, None
                try:
                    self._vectors = self._load(db, embedding[0]) if embedding else None
                except CrawlerError as error:
                    self._notify(f"Searching by words alone. {error}")
            return self._vectors

    def _load(self, db: Database, name: str) -> "Vectors":
        with needs_extra("semantic", "Search by meaning"):
            from crawler.search.model import Model
            from crawler.search.vectors import Vectors

        if name not in self._models:
            self._models = {name: Model(name, download=False, threads=1)}
        return Vectors(db, self._models[name])
