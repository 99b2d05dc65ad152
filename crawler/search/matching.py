"""Ask the full-text index for the best matches, by the database's own ranking."""

import math
from collections.abc import Iterable, Sequence

from crawler.search.filters import RANKED, Condition
from crawler.search.index import LABELS, TEXTS, size
from crawler.search.query import Term
from crawler.storage.database import Database

# Groups of stems. A document that has a stem of every group matches.
Choice = Iterable[Iterable[str]]
NOT_A_DUPLICATE = "(d.kind <> 'page' OR EXISTS (SELECT 1 FROM distinct_pages WHERE key = d.key))"
NO_LIMIT = 10**9
# FTS5's weights for the columns of each table, and PostgreSQL's, which it wants in reverse.
BM25 = {LABELS: f"-bm25({LABELS}, 3, 1, 1, 1)", TEXTS: f"-bm25({TEXTS})"}
TS_RANK = "? * ts_rank('{0.4, 0.4, 0.4, 0.8}', words, CAST(? AS tsquery), 1)"


def forms_for(dialect: str, table: str, term: Term) -> frozenset[str]:
    """What to ask a table for. SQLite stems texts by itself, and so what is asked of them."""
    return term.spellings if (dialect, table) == ("sqlite", TEXTS) else term.loose_forms


def expression(dialect: str, choices: Iterable[Choice]) -> str:
    """Any of the choices, in the index's syntax."""
    both, either, quoted = (
        (" AND ", " OR ", '"{}"') if dialect == "sqlite" else (" & ", " | ", "'{}'")
    )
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
    """Each group together with any later one."""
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
    rank, source = BM25[table], _matching(db, table)
    match_params: list[object] = [query]
    if db.dialect == "postgres":
        # ts_rank doesn't know which words are rare, which matters only if some may be missing.
        if every or len(groups) == 1:
            weights = weights or [1] * len(groups)
        weights = weights or rarities(db, [count(db, table, group) for group in groups])
        rank, match_params = " + ".join([TS_RANK] * len(groups)), []
        for group, rarity in zip(groups, weights, strict=True):
            match_params += [rarity, expression(db.dialect, [[group]])]
        match_params.append(expression(db.dialect, among) or query)
    elif among:
        # The "+" keeps SQLite from starting the search anew for each of those rows.
        source += f" AND +rowid IN (SELECT rowid FROM {source})"
        match_params.append(expression(db.dialect, among))
    where, params = condition
    # The limit keeps a planner from asking the index once for each row of `ranked`.
    return dict(
        db.rows(
            f"SELECT d.key, m.fit FROM (SELECT rowid, {rank} AS fit FROM {source} LIMIT {NO_LIMIT}"
            ") m CROSS JOIN ranked d LEFT JOIN repos r ON r.key = d.key"
            f" WHERE d.id = m.rowid AND {where} AND {NOT_A_DUPLICATE}"
            " ORDER BY m.fit * (d.score + 4) DESC, d.key LIMIT ?",
            *match_params,
            *params,
            limit,
        )
    )


def keys_with_all(
    db: Database, terms: Sequence[Term], condition: Condition, limit: int
) -> set[str]:
    """The keys of the best matches whose labels have every term.

    Ranking reads every use of every word, so it is left out where all the matches are wanted.
    """
    query = expression(db.dialect, [[term.loose_forms for term in terms]])
    found = db.rows(f"SELECT rowid FROM {_matching(db, LABELS)} LIMIT ?", query, limit + 1)
    if len(found) > limit:
        return set(best_matches(db, LABELS, terms, condition, limit, every=True))
    where, params = condition
    passing = f"SELECT d.key FROM {RANKED} WHERE {where} AND {NOT_A_DUPLICATE} AND d.id IN ({{}})"
    return {key for (key,) in db.rows_in(passing, [row_id for (row_id,) in found], *params)}


def best_scored(db: Database, query: str, condition: Condition, limit: int) -> list[str]:
    """The keys whose labels match, by their score alone. That takes half the time of ranking."""
    where, params = condition
    rows = db.rows(
        f"SELECT d.key FROM (SELECT rowid FROM {_matching(db, LABELS)} LIMIT {NO_LIMIT}) m"
        " CROSS JOIN ranked d LEFT JOIN repos r ON r.key = d.key"
        f" WHERE d.id = m.rowid AND {where} AND {NOT_A_DUPLICATE}"
        " ORDER BY d.score DESC, d.key LIMIT ?",
        query,
        *params,
        limit,
    )
    return [key for (key,) in rows]


def in_names(dialect: str, spellings: Iterable[Iterable[str]]) -> str:
    """An expression for labels whose names have all the stems of any of the spellings."""
    if dialect == "postgres":
        return " | ".join(" & ".join(f"'{each}':A" for each in stems) for stems in spellings)
    return f"names: ({expression(dialect, ([[each] for each in stems] for stems in spellings))})"


def _matching(db: Database, table: str) -> str:
    if db.dialect == "postgres":
        return f"{table}_matches(CAST(? AS tsquery))"
    return f"{table} WHERE {table} MATCH ?"
