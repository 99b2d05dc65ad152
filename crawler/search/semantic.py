"""Search by meaning: build the vectors, and compare a query with them."""

from collections.abc import Callable, Collection
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from crawler.errors import BadUsage, CrawlerError, needs_extra
from crawler.search.fields import subject_of
from crawler.search.profiles import Profile, blurbs_of, describing, read_profiles, title_of
from crawler.storage.database import Database, chunked

if TYPE_CHECKING:
    from crawler.search.model import Model, Vectors

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
KEYS_PER_TRANSACTION = 1024
MOST_BLURBS = 3
# The time goes by the words read. More of the blurbs than this makes search no better.
MOST_BLURB_CHARS = 120
MOST_TEXT_CHARS = 300
# The best come first, so that a run that was stopped has done the most useful part.
OUT_OF_DATE = """
    SELECT d.key, d.digest FROM ranked d LEFT JOIN vectors v ON v.key = d.key
    WHERE v.digest IS NULL OR v.digest <> d.digest ORDER BY d.score DESC, d.key
"""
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
        """The cosine with `text` of those of `keys` that have a vector, and of others near it."""
        vectors = self._current(db)
        found = vectors.cosines(text, keys, NEAREST) if vectors else {}
        return {
            key: cosine for key, cosine in found.items() if cosine > LEAST_COSINE or key in keys
        }

    def _current(self, db: Database) -> "Vectors | None":
        embedding = db.row(
            "SELECT model, edition FROM embedding WHERE EXISTS (SELECT 1 FROM vectors)"
        )
        with self._lock:
            if embedding != self._embedding:
                self._embedding = embedding
                self._vectors = None
                try:
                    self._vectors = self._load(db, embedding[0]) if embedding else None
                except CrawlerError as error:
                    self._notify(f"Searching by words alone. {error}")
            return self._vectors

    def _load(self, db: Database, name: str) -> "Vectors":
        with needs_extra("semantic", "Search by meaning"):
            from crawler.search.model import Model, Vectors

        if name not in self._models:
            self._models = {name: Model(name, download=False)}
        return Vectors(db, self._models[name])


def embed(db: Database, model_name: str | None, progress: Callable[[int, int], None]) -> int:
    """Embed what is new or changed, and return how much that was. Each batch is kept at once."""
    with needs_extra("semantic", "embed"):
        from crawler.search.model import Model, packed

    stored = db.value("SELECT model FROM embedding")
    name = (stored or DEFAULT_MODEL) if model_name is None else _full_name(model_name)
    model = Model(name, download=True)
    with db.transaction():
        if name != stored:
            db.execute("DELETE FROM vectors")
        db.execute(
            "DELETE FROM vectors WHERE NOT EXISTS (SELECT 1 FROM ranked WHERE key = vectors.key)"
        )
        db.execute("DELETE FROM embedding")
        db.execute("INSERT INTO embedding VALUES (?, ?)", name, db.now())

    digests: dict[str, int] = dict(db.rows(OUT_OF_DATE))
    done = 0
    progress(done, len(digests))
    for keys in chunked(digests, KEYS_PER_TRANSACTION):
        texts = {profile.key: _gist(profile) for profile in read_profiles(db, keys)}
        vectors = packed(model.encode(list(texts.values()))) if texts else []
        rows = [
            {"key": key, "digest": digests[key], "vector": vector}
            for key, vector in zip(texts, vectors, strict=True)
        ]
        with db.transaction():
            if not db.execute("UPDATE embedding SET edition = ? WHERE model = ?", db.now(), name):
                raise CrawlerError("Another run of embed has changed the model.")
            db.upsert("vectors", "key", rows)
        done += len(keys)
        progress(done, len(digests))
    return done


def _gist(profile: Profile) -> str:
    """What the model reads: the title, the best blurbs, and where a list puts it."""
    said = list(dict.fromkeys(filter(None, [profile.description, *blurbs_of(profile)])))
    about = ". ".join(blurb.rstrip(".") for blurb in said[:MOST_BLURBS])
    parts = [title_of(profile), about[:MOST_BLURB_CHARS] or profile.text[:MOST_TEXT_CHARS]]
    for entry in describing(profile)[:1]:
        if entry.is_entry:
            parts.append(" ".join([subject_of(entry.source), *entry.section[-1:]]))
    return ". ".join(filter(None, parts))


def _full_name(model: str) -> str:
    """The name under which a model is stored: a folder's absolute path, or a name on the hub."""
    folder = Path(model).expanduser()
    if model and folder.is_dir():
        return str(folder.resolve())
    if model.count("/") != 1 or model.startswith(("/", ".", "~")):
        raise BadUsage(f"The model '{model}' is neither a folder nor OWNER/NAME on the hub.")
    return model
