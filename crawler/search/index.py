"""Write the full-text index: FTS5 tables or tsvectors."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from crawler.search.fields import Fields
from crawler.search.stems import stemmed
from crawler.storage.database import Database

LABELS, TEXTS = "search", "search_text"
FEWEST_DEAD_TO_CLEAR = 1000
# A tsvector holds a megabyte. ts_rank hardly notices a word's later occurrences.
MOST_VECTOR_BYTES = 700_000
MOST_OCCURRENCES = 4
# For each field's weight, made-up places by how often a word occurs. No query asks for places.
_PLACES = [
    [
        ",".join(f"{start + n}{weight}" for n in range(count))
        for count in range(MOST_OCCURRENCES + 1)
    ]
    for start, weight in zip((1, 11, 21, 31), "ABCD", strict=True)
]


class Document(NamedTuple):
    """The stems of a thing's labels, and the words of its README or page."""

    fields: Fields
    text: str


def add(db: Database, documents: Sequence[Document]) -> range:
    """Index documents, and return their ids."""
    last = db.value(
        "UPDATE search_state SET last_id = last_id + ? RETURNING last_id", len(documents)
    )
    ids = range(last - len(documents) + 1, last + 1)
    labels = [(i, *each.fields) for i, each in zip(ids, documents, strict=True)]
    texts = [(i, each.text) for i, each in zip(ids, documents, strict=True) if each.text]
    db.execute_values("INSERT INTO ranked_words VALUES {}", labels)
    if db.dialect == "postgres":
        texts = [(i, stemmed(text.split())) for i, text in texts]
        for table, rows in ((LABELS, labels), (TEXTS, texts)):
            vectors = [(row[0], _vector(row[1:])) for row in rows]
            db.execute_values(f"INSERT INTO {table} VALUES {{}}", vectors)
    else:
        columns = ", ".join(Fields._fields)
        db.execute_values(f"INSERT INTO {LABELS} (rowid, {columns}) VALUES {{}}", labels)
        db.execute_values(f"INSERT INTO {TEXTS} (rowid, words) VALUES {{}}", texts)
    return ids


def _vector(fields: Sequence[str]) -> str:
    """A tsvector's text, with each field under a weight of its own."""
    lexemes = []
    for places, field in zip(_PLACES, fields, strict=False):
        lexemes += [
            f"{word}:{places[min(count, MOST_OCCURRENCES)]}"
            for word, count in Counter(field.split()).items()
        ]
    vector = " ".join(lexemes).encode()
    if len(vector) > MOST_VECTOR_BYTES:
        vector = vector[:MOST_VECTOR_BYTES].rpartition(b" ")[0]
    return vector.decode()


def remove(db: Database, ids: Collection[int]) -> None:
    db.execute_in("DELETE FROM ranked_words WHERE id IN ({})", ids)
    if ids:
        db.execute("UPDATE search_state SET dead = dead + ?", len(ids))
    # Before SQLite 3.43, FTS5 needs a row's words to delete it, and we keep no copy of texts.
    if db.dialect == "postgres":
        for table in (LABELS, TEXTS):
            db.execute_in(f"DELETE FROM {table} WHERE rowid IN ({{}})", ids)


def size(db: Database) -> int:
    """How many documents there are. PostgreSQL is slow to count."""
    return int(db.value("SELECT last_id - dead FROM search_state"))


def clear_if_mostly_dead(db: Database) -> bool:
    """Start the index again once half of it is dead rows, leaving every key stale."""
    dead = db.value("SELECT dead FROM search_state")
    if db.dialect == "postgres" or dead < max(FEWEST_DEAD_TO_CLEAR, size(db)):
        return False
    with db.transaction():
        for table in (LABELS, TEXTS):
            db.execute(f"INSERT INTO {table} ({table}) VALUES ('delete-all')")
        db.execute("UPDATE search_state SET last_id = 0, dead = 0")
        db.execute("REPLACE INTO stale SELECT key, ? FROM ranked", db.now())
        for table in ("ranked", "ranked_words", "vocabulary"):
            db.execute(f"DELETE FROM {table}")
    return True
