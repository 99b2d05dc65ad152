"""The full-text index: FTS5 or a tsvector. It says which rows match, and nothing of how well."""

from collections.abc import Collection, Iterable, Sequence

from crawler.search.query import Term
from crawler.storage.database import Database

# A word is indexed with a mark for where it stands. No word holds an underscore.
IN_NAME, IN_LABELS, IN_TEXT = "n_", "l_", ""
ANYWHERE = (IN_LABELS, IN_TEXT)
# PostgreSQL refuses a word of more than 2 KB.
LONGEST_WORD = 200
FEWEST_DEAD_TO_CLEAR = 1000


def document(name: Iterable[str], labels: Iterable[str], text: str) -> str:
    marked = {IN_NAME + word for word in name} | {IN_LABELS + word for word in labels}
    return " ".join([*sorted(marked), text])


def add(db: Database, documents: Sequence[str]) -> range:
    """Index documents, and return their ids."""
    last = db.value(
        "UPDATE search_state SET last_id = last_id + ? RETURNING last_id", len(documents)
    )
    ids = range(last - len(documents) + 1, last + 1)
    if db.dialect == "postgres":
        documents = [
            " ".join(f"'{word}'" for word in set(each.split()) if len(word) <= LONGEST_WORD)
            for each in documents
        ]
    db.execute_values(
        "INSERT INTO search (rowid, words) VALUES {}", zip(ids, documents, strict=True)
    )
    return ids


def remove(db: Database, ids: Collection[int]) -> None:
    if db.dialect == "postgres":
        db.execute_in("DELETE FROM search WHERE rowid IN ({})", ids)
    elif ids:
        # Before SQLite 3.43, FTS5 needs a row's words to delete it, and we keep no copy.
        db.execute("UPDATE search_state SET dead = dead + ?", len(ids))


def clear_if_mostly_dead(db: Database) -> bool:
    """Start the index again once half of it is dead rows, leaving every key stale."""
    dead = db.value("SELECT dead FROM search_state")
    if dead < FEWEST_DEAD_TO_CLEAR or dead < db.value("SELECT count(*) FROM ranked"):
        return False
    with db.transaction():
        db.execute("INSERT INTO search (search) VALUES ('delete-all')")
        db.execute("UPDATE search_state SET dead = 0")
        db.execute("REPLACE INTO stale SELECT key, ? FROM ranked", db.now())
        db.execute("DELETE FROM ranked")
    return True


def matching(db: Database) -> str:
    """A query for the ids that match its parameter, an `expression`."""
    if db.dialect == "postgres":
        return "SELECT * FROM search_ids(CAST(? AS tsquery))"
    return "SELECT rowid FROM search WHERE search MATCH ?"


def expression(
    dialect: str, terms: Sequence[Term], places: Sequence[str], *, prefixes: bool = False
) -> str:
    """All of the terms, each in any of its forms and in any of the places."""
    both, either, quoted, prefix = (
        (" AND ", " OR ", '"{}"', "*") if dialect == "sqlite" else (" & ", " | ", "'{}'", ":*")
    )

    def choices(term: Term) -> Iterable[str]:
        for place in places:
            yield from (quoted.format(place + form[:LONGEST_WORD]) for form in sorted(term.forms))
            if prefixes and len(term.word) > 2:
                yield quoted.format(place + term.word[:LONGEST_WORD]) + prefix

    return both.join(f"({either.join(choices(term))})" for term in terms)
