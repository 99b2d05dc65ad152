"""What could be used instead of a thing."""

import re
from typing import NamedTuple

from crawler.search import matching
from crawler.search.blurbs import blurbs_of
from crawler.search.filters import EVERYTHING, RANKED, UNINDEXED_KIND, Condition
from crawler.search.likeness import likeness
from crawler.search.names import find_key, share_of_name
from crawler.search.profiles import Profile, read_profiles
from crawler.search.query import parse
from crawler.search.relevance import Relevance, read_fields
from crawler.search.stems import stem, stemmed
from crawler.search.summaries import Row, summaries
from crawler.search.words import squashed, words
from crawler.storage.database import Database

CANDIDATES = 150
NAMESAKE_CANDIDATES = 500
# A search weighs fame more than `similar_to` does, and a famous neighbour is no alternative.
FIT_POWER = 1.1
# One thing may have several keys: its repository, its site, and its old names.
MOST_NAMESAKES = 3
CLAIM_WORTH = 0.45
ADD_ON_SHARE = 0.5
# As stems: what a rival says within a few words before the name, and just after it.
BEFORE = "altern|replac|like|similar|inspir|instead|substitut|fork|clone|successor|than"
AFTER = "altern|replac|like|clone|compat|inspir|fork|style"
# "@" stands for the name.
CLAIM = re.compile(rf" (?:{BEFORE})(?: \w+){{0,3}} @ | @ (?:{AFTER}) ")


class Alternatives(NamedTuple):
    """A thing's name and description, and how well other keys stand in for it."""

    name: str
    description: str
    fits: dict[str, float]


def alternatives(db: Database, name: str, wish: str, condition: Condition) -> Alternatives | None:
    """Those that have the words of `wish` fit better. None if there are none."""
    keys = _keys_named(db, name)
    originals = sorted(read_profiles(db, keys), key=lambda profile: keys.index(profile.key))
    fits = _stand_ins(db, originals, name, condition)
    fits = {key: fit**FIT_POWER for key, fit in fits.items()}
    if terms := parse(wish):
        wished = Relevance(terms, [1] * len(terms))
        for key, fields in read_fields(db, fits).items():
            fits[key] *= 1 + wished.of(fields)
    if not originals:
        return Alternatives(name, "", fits) if fits else None
    said = filter(None, [originals[0].description, *blurbs_of(originals[0])[:3]])
    return Alternatives(originals[0].name, " ".join(said), fits) if fits else None


def similar_to(db: Database, profile: Profile, name: str, limit: int) -> list[Row]:
    """The likest that are not archived. Lists are like lists, and projects and links each other."""
    kinds = "= 'list'" if profile.kind == "list" else "IN ('project', 'link')"
    where = f"{UNINDEXED_KIND} {kinds} AND coalesce(r.archived, 0) = 0"
    fits = _stand_ins(db, [profile], name, (where, []))
    query = f"SELECT d.key, d.score FROM {RANKED} WHERE {where} AND d.key IN ({{}})"
    ranks = {key: fits[key] ** 2 * (1 + score) for key, score in db.rows_in(query, fits)}
    return list(summaries(db, sorted(ranks, key=lambda key: (-ranks[key], key))[:limit]).values())


def _keys_named(db: Database, name: str) -> list[str]:
    key = find_key(db, name) if len(name.split()) == 1 else None
    if key and db.value("SELECT 1 FROM ranked WHERE key = ?", key):
        return [key]
    if not (typed := squashed(name)):
        return []
    # By names alone, or a thing is lost among the hundreds that are made for it.
    query = matching.in_names(db.dialect, [stemmed(words(name)).split(), [stem(typed)]])
    found = matching.best_scored(db, query, EVERYTHING, NAMESAKE_CANDIDATES)
    rows = db.rows_in(
        "SELECT key, title, score FROM ranked WHERE kind <> 'list' AND key IN ({})", found
    )
    named = sorted(
        (-score, key) for key, title, score in rows if share_of_name(typed, key, title) == 1
    )
    return [key for _, key in named[:MOST_NAMESAKES]]


def _stand_ins(
    db: Database, originals: list[Profile], name: str, condition: Condition
) -> dict[str, float]:
    fits, labels = likeness(db, originals, condition) if originals else ({}, {})
    if terms := parse(name):
        mentions = matching.keys_with_all(db, terms, condition, CANDIDATES)
        # Every claim is a mention, so one can be missing only if mentions were cut short.
        if len(mentions) == CANDIDATES:
            cues = terms[0]._replace(loose_forms=frozenset(f"{BEFORE}|{AFTER}".split("|")))
            mentions |= matching.keys_with_all(db, [*terms, cues], condition, CANDIDATES)
        spaced, joined = f" {stemmed(words(name))} ", f" {stem(squashed(name))} "
        for key, fields in (labels | read_fields(db, mentions - labels.keys())).items():
            whole, said = "".join(fields), fields.said + fields.sections
            if spaced not in whole and joined not in whole:
                continue
            if spaced in fields.names or joined in fields.names:
                # It is the thing under another key, or something made for it.
                fits.pop(key, None)
            elif CLAIM.search(said.replace(spaced, " @ ").replace(joined, " @ ")):
                fits[key] = fits.get(key, 0) + CLAIM_WORTH
            elif key in fits:
                fits[key] *= ADD_ON_SHARE
    return {key: fit for key, fit in fits.items() if fit and all(key != x.key for x in originals)}
