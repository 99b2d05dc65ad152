"""Write and query the full-text index: FTS5 tables in SQLite, tsvectors in PostgreSQL.

One table has each thing's labels, and the other the text of its README or page.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from crawler.search.fields import Fields
from crawler.search.filters import RANKED, Condition
from crawler.search.query import Term
from crawler.search.text import squashed, stem, stemmed, words
from crawler.storage.database import Database

LABELS = "search"
TEXTS = "search_text"
# Groups of stems. A document that has a stem of every group matches.
Choice = Iterable[Iterable[str]]
NOT_A_DUPLICATE = "(d.kind <> 'page' OR EXISTS (SELECT 1 FROM distinct_pages WHERE key = d.key))"
NO_LIMIT = 10**9
# The best of the things that the index matches. The inner limit keeps a planner from asking the
# index once for each row of `ranked`.
BEST = f"""
    SELECT d.key, m.fit FROM (SELECT rowid, {{fit}} AS fit FROM {{source}} LIMIT {NO_LIMIT}) m
    CROSS JOIN {RANKED} WHERE d.id = m.rowid AND {{where}} AND {NOT_A_DUPLICATE}
    ORDER BY m.fit * (d.score + 4) DESC, d.key LIMIT ?
"""
NAMESAKE_CANDIDATES = 500
# How each database writes "and", "or" and a word.
SYNTAX = {"sqlite": (" AND ", " OR ", '"{}"'), "postgres": (" & ", " | ", "'{}'")}
# FTS5's weights for the columns of each table, and PostgreSQL's, which it wants in reverse.
BM25 = {LABELS: f"-bm25({LABELS}, 3, 1, 1, 1)", TEXTS: f"-bm25({TEXTS})"}
TS_RANK = "? * ts_rank('{0.4, 0.4, 0.4, 0.8}', words, CAST(? AS tsquery), 1)"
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


class Named(NamedTuple):
    """A thing that was found by its name."""

    key: str
    title: str
    score: float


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
    """Take documents out of the index. In SQLite their rows stay, dead, until it is cleared."""
    db.execute_in("DELETE FROM ranked_words WHERE id IN ({})", ids)
    if ids:
        db.execute("UPDATE search_state SET dead = dead + ?", len(ids))
    # Before SQLite 3.43, FTS5 needs a row's words to delete it, and we keep no copy of texts.
    if db.dialect == "postgres":
        for table in (LABELS, TEXTS):
            db.execute_in(f"DELETE FROM {table} WHERE rowid IN ({{}})", ids)


def size(db: Database) -> int:
    """How many documents there are, from a counter, since PostgreSQL is slow to count."""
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


def forms_for(dialect: str, table: str, term: Term) -> frozenset[str]:
    """The words to ask a table for."""
    # FTS5 stems the texts and their queries itself, by Porter. Texts have most of the words,
    # and that spares splitting them in Python for Snowball, which stems all else.
    return term.spellings if (dialect, table) == ("sqlite", TEXTS) else term.loose_forms


def expression(dialect: str, choices: Iterable[Choice]) -> str:
    """A query for any of the choices, in the index's syntax."""
    both, either, quoted = SYNTAX[dialect]
    return either.join(
        both.join(f"({either.join(map(quoted.format, sorted(group)))})" for group in choice)
        for choice in choices
    )


def count(db: Database, table: str, stems: Iterable[str], most: int = NO_LIMIT) -> int:
    """How many documents have any of the stems, up to `most`."""
    query = expression(db.dialect, [[stems]])
    if db.dialect == "postgres":
        return int(db.value(f"SELECT {table}_count(CAST(? AS tsquery), ?)", query, most))
    if most == NO_LIMIT:
        return int(db.value(f"SELECT count(*) FROM {_matching(db, table)}", query))
    found = f"SELECT 1 FROM {_matching(db, table)} LIMIT ?"
    return int(db.value(f"SELECT count(*) FROM ({found})", query, most))


def rarities(db: Database, counts: Iterable[int]) -> list[float]:
    """BM25's weight for words that so many documents have."""
    total = size(db)
    return [math.log(1 + (max(total - n, 0) + 0.5) / (n + 0.5)) for n in counts]


def pairs(groups: Sequence[frozenset[str]]) -> list[Choice]:
    """The choices that match any two of the groups."""
    return [[group, frozenset().union(*groups[n:])] for n, group in enumerate(groups[:-1], 1)]


def best_matches(
    db: Database,
    table: str,
    terms: Sequence[Term],
    condition: Condition,
    limit: int,
    *,
    every: bool = False,
    weights: Sequence[float] = (),
    among: Sequence[Choice] = (),
) -> dict[str, float]:
    """How well each key matches, for those that are best by that and by their score.

    `weights` are the terms' rarities, if the caller has them already. Ranking is the slow
    part, and with `among` it is done only for what also matches that.
    """
    groups = [forms_for(db.dialect, table, term) for term in terms]
    query = expression(db.dialect, [groups] if every else [[group] for group in groups])
    rank = BM25[table]
    source = _matching(db, table)
    match_params: list[object] = [query]
    if db.dialect == "postgres":
        # ts_rank doesn't know which words are rare, which matters only if some may be missing.
        if every or len(groups) == 1:
            weights = weights or [1] * len(groups)
        weights = weights or rarities(db, [count(db, table, group) for group in groups])
        rank = " + ".join([TS_RANK] * len(groups))
        match_params = []
        for group, rarity in zip(groups, weights, strict=True):
            match_params += [rarity, expression(db.dialect, [[group]])]
        match_params.append(expression(db.dialect, among) or query)
    elif among:
        # The "+" keeps SQLite from starting the search anew for each of those rows.
        source += f" AND +rowid IN (SELECT rowid FROM {source})"
        match_params.append(expression(db.dialect, among))
    where, params = condition
    best = BEST.format(fit=rank, source=source, where=where)
    return dict(db.rows(best, *match_params, *params, limit))


def keys_with(db: Database, term: Term, condition: Condition) -> set[str]:
    """Every key whose labels or text have the term."""
    where, params = condition
    keys: set[str] = set()
    for table in (LABELS, TEXTS):
        rows = db.rows(
            f"SELECT d.key FROM {RANKED}"
            f" WHERE d.id IN (SELECT rowid FROM {_matching(db, table)}) AND {where}",
            expression(db.dialect, [[forms_for(db.dialect, table, term)]]),
            *params,
        )
        keys.update(key for (key,) in rows)
    return keys


def best_scored(db: Database, query: str, condition: Condition, limit: int) -> list[str]:
    """The keys whose labels match, by their score alone. That takes half the time of ranking."""
    where, params = condition
    best = BEST.format(fit=1, source=_matching(db, LABELS), where=where)
    return [key for key, _ in db.rows(best, query, *params, limit)]


def things_named(db: Database, names: Collection[str]) -> list[Named]:
    """The best projects and links whose names have all the words of any of `names`."""
    spellings = [stemmed(words(name)).split() for name in names]
    spellings += [[stem(squashed(name))] for name in names]
    # By names alone, or a thing is lost among the hundreds that are made for it.
    if db.dialect == "postgres":
        query = " | ".join(" & ".join(f"'{each}':A" for each in stems) for stems in spellings)
    else:
        query = f"names: ({expression('sqlite', ([[x] for x in stems] for stems in spellings))})"
    keys = best_scored(db, query, ("d.kind <> 'list'", []), NAMESAKE_CANDIDATES)
    rows = db.rows_in("SELECT key, coalesce(title, ''), score FROM ranked WHERE key IN ({})", keys)
    return sorted(map(Named._make, rows), key=lambda each: (-each.score, each.key))


def count_results(db: Database, terms: Sequence[Term], condition: Condition) -> int:
    """How many things have any of the terms. A list must have them all, in its labels."""
    where, params = condition
    labels, texts = (f"SELECT rowid FROM {_matching(db, table)}" for table in (LABELS, TEXTS))
    any_in = [
        expression(db.dialect, [[forms_for(db.dialect, table, term)] for term in terms])
        for table in (LABELS, TEXTS)
    ]
    # SQLite leaves out a join that no filter needs, but only in a subquery. The limit keeps it one.
    total: int = db.value(
        f"SELECT count(*) FROM (SELECT 1 FROM {RANKED} WHERE d.id IN ({labels} UNION ALL {texts})"
        f" AND (d.kind <> 'list' OR d.id IN ({labels})) AND {where} AND {NOT_A_DUPLICATE}"
        f" LIMIT {NO_LIMIT}) found",
        *any_in,
        expression(db.dialect, [[term.loose_forms for term in terms]]),
        *params,
    )
    return total


def _matching(db: Database, table: str) -> str:
    """SQL, to follow FROM, for a table's rows that match a query. The query is its parameter."""
    if db.dialect == "postgres":
        return f"{table}_matches(CAST(? AS tsquery))"
    return f"{table} WHERE {table} MATCH ?"
