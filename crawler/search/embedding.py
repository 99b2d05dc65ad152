"""Build the vectors that search by meaning needs."""

from collections.abc import Callable
from pathlib import Path

from crawler.errors import BadUsage, CrawlerError, needs_extra
from crawler.search.blurbs import blurbs_of, describing, title_of
from crawler.search.fields import subject_of
from crawler.search.profiles import Profile, read_profiles
from crawler.storage.database import Database, chunked

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
KEYS_PER_TRANSACTION = 256
MOST_BLURBS, MOST_PLACES = 3, 2
MOST_CHARS = 300
# The best come first, so that a run that was stopped has done the most useful part.
OUT_OF_DATE = """
    SELECT d.key, d.digest FROM ranked d LEFT JOIN vectors v ON v.key = d.key
    WHERE v.digest IS NULL OR v.digest <> d.digest ORDER BY d.score DESC, d.key
"""


def embed(db: Database, model_name: str | None, progress: Callable[[int, int], None]) -> int:
    """Embed what is new or changed, and return how much that was. Each batch is kept at once."""
    with needs_extra("semantic", "embed"):
        from crawler.search.model import Model
        from crawler.search.vectors import packed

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
        texts = {profile.key: gist(profile) for profile in read_profiles(db, keys)}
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


def gist(profile: Profile) -> str:
    """What the model reads: the title, the best blurbs, and where lists put it."""
    said = list(dict.fromkeys(filter(None, [profile.description, *blurbs_of(profile)])))
    places = dict.fromkeys(
        " ".join([subject_of(each.source), *each.section[-1:]])
        for each in describing(profile)
        if each.is_entry
    )
    about = ". ".join(blurb.rstrip(".") for blurb in said[:MOST_BLURBS]) or profile.text
    parts = (title_of(profile), about[:MOST_CHARS], ", ".join(list(places)[:MOST_PLACES]))
    return ". ".join(filter(None, parts))


def _full_name(model: str) -> str:
    """A folder's name must hold from any working folder."""
    folder = Path(model).expanduser()
    if model and folder.is_dir():
        return str(folder.resolve())
    if model.count("/") != 1 or model.startswith(("/", ".", "~")):
        raise BadUsage(f"The model '{model}' is neither a folder nor OWNER/NAME on the hub.")
    return model
