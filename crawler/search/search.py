"""Search: the index offers the best-scored matches, which are then ordered by relevance too."""

import math
from collections.abc import Sequence
from itertools import pairwise

from crawler.search import index
from crawler.search.fields import Fields, fields_of
from crawler.search.filters import RANKED, Filters
from crawler.search.names import find_key
from crawler.search.profiles import Profile, read_profiles
from crawler.search.query import Term, parse
from crawler.search.summaries import Row, summaries
from crawler.search.words import words
from crawler.storage.database import Database

CANDIDATES = 100
# What a word is worth in each of `Fields`, and at most in a README or a page's text.
FIELD_WORTH = (1.0, 0.9, 0.85, 0.8)
TEXT_WORTH = 0.4
# A list's README has every word of its entries, and those are the better answers.
LIST_TEXT_SHARE = 0.25
INFLECTED_SHARE = 0.85
# What each further field that has the word adds, as a share of its worth.
ECHO_SHARE = 0.15
PHRASE_BONUS = 1.15
WHOLE_NAME_BONUS = 1.15
NOT_A_DUPLICATE = "(d.kind <> 'page' OR EXISTS (SELECT 1 FROM distinct_pages WHERE key = d.key))"


def search(db: Database, text: str, filters: Filters, limit: int) -> list[Row]:
    where, params = filters.sql(db)
    query = f"SELECT d.key, d.score FROM {RANKED} WHERE {where}"
    named = find_key(db, text) if len(text.split()) == 1 else None
    first = [key for key, _ in db.rows(f"{query} AND d.key = ?", *params, named)] if named else []

    terms = parse(text)
    query += f" AND d.id IN ({index.matching(db)}) AND {NOT_A_DUPLICATE}"
    query += " ORDER BY d.score DESC, d.key LIMIT ?"
    wanted = max(CANDIDATES, limit)
    scores: dict[str, float] = {}
    for places in ([index.IN_NAME], [index.IN_LABELS], index.ANYWHERE) if terms else ():
        if places != index.ANYWHERE or len(scores) < wanted:
            scores.update(
                db.rows(query, *params, index.expression(db.dialect, terms, places), wanted)
            )
    if terms and not scores and not first:
        # Perhaps a word is only begun.
        begun = index.expression(db.dialect, terms, index.ANYWHERE, prefixes=True)
        scores.update(db.rows(query, *params, begun, wanted))

    ranks = {
        profile.key: relevance(profile, terms) ** 2 * (1 + scores[profile.key])
        for profile in read_profiles(db, scores.keys() - first)
    }
    best = first + sorted(ranks, key=lambda key: (-ranks[key], key))
    return list(summaries(db, best[:limit]).values())


def relevance(profile: Profile, terms: Sequence[Term]) -> float:
    fields = fields_of(profile)
    worths = [_worth_in_fields(term, fields) for term in terms]
    if not all(worths):
        text = words(profile.text)
        share = LIST_TEXT_SHARE if profile.kind == "list" else 1
        worths = [w or share * _worth_in_text(t, text) for w, t in zip(worths, terms, strict=True)]
    total = math.pow(math.prod(worths), 1 / len(worths))
    if len(terms) > 1 and _has_phrase(terms, [*fields.name, *fields.summary, *fields.sections]):
        total *= PHRASE_BONUS
    if "".join(words(profile.key.partition("/")[2])) == "".join(term.word for term in terms):
        total *= WHOLE_NAME_BONUS
    return total


def _worth_in_fields(term: Term, fields: Fields) -> float:
    worths = [
        worth * (INFLECTED_SHARE if term.spellings.isdisjoint(field) else 1)
        for worth, field in zip(FIELD_WORTH, fields, strict=True)
        if not term.forms.isdisjoint(field)
    ]
    best = max(worths, default=0)
    return best + ECHO_SHARE * (sum(worths) - best)


def _worth_in_text(term: Term, text: list[str]) -> float:
    count = sum(map(text.count, term.forms.intersection(text)))
    return TEXT_WORTH * (count + 1) / (count + 3)


def _has_phrase(terms: Sequence[Term], text: list[str]) -> bool:
    """Whether any two neighbours of the query are neighbours in the text."""
    return any(
        one in first.forms and other in second.forms
        for first, second in pairwise(terms)
        for one, other in pairwise(text)
    )
