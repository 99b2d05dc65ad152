"""What is like a thing: listed in the same sections, and described in the same words."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from crawler.search import matching
from crawler.search.blurbs import describing
from crawler.search.fields import fields_of
from crawler.search.index import LABELS
from crawler.search.profiles import Listing, Profile
from crawler.search.query import FILLERS, Term
from crawler.search.relevance import Relevance, read_fields
from crawler.search.stems import stem
from crawler.storage.database import Database

SECTION = """
    SELECT DISTINCT coalesce(n.new_key, l.target_key, k.key)
    FROM links l LEFT JOIN renames n ON n.old_key = l.target_key
    LEFT JOIN link_keys k ON k.id = l.id
    WHERE l.source_id = (SELECT id FROM repos WHERE key = ?) AND l.page = ? AND l.section = ?
        AND l.removed_at IS NULL AND l.kind = 'entry'
"""
CANDIDATES = 100
WORDS_WEIGHED, KEYWORDS = 20, 8
SECTION_WORTH = 1.0
LEAST_FIT = 0.01
FILLER_STEMS = frozenset(map(stem, FILLERS))


def likeness(
    db: Database, profiles: Sequence[Profile], condition: tuple[str, list[Any]]
) -> dict[str, float]:
    """How like the profiles, which are all of one thing, other keys are. The best is about 1."""
    keywords = _keywords(db, profiles)
    terms = [Term(word, frozenset([word]), frozenset([word])) for word in keywords]
    listings = [each for profile in profiles for each in describing(profile) if each.is_entry]
    own = {profile.key for profile in profiles}
    sections = [members - own for members in _sections(db, listings)]
    beside: set[str] = set().union(*sections)
    candidates = set(beside)
    if terms:
        candidates |= matching.best_matches(db, LABELS, terms, condition, CANDIDATES).keys() - own
    relevance = Relevance(terms, list(keywords.values()))
    fits = {
        key: relevance.of(fields) + LEAST_FIT
        for key, fields in read_fields(db, candidates).items()
        # Only being on the same list is no likeness.
        if key in beside or any(f" {word} " in fields.said + fields.sections for word in keywords)
    }

    # A section is about a subject as far as its members are described as the thing is. Those of
    # "Showcases" or "Good first issues" are not. A small section says more than a large one.
    shared: dict[str, float] = defaultdict(float)
    for members in (each & fits.keys() for each in sections):
        weight = math.fsum(fits[key] for key in members) / (len(members) + 3) ** 1.25
        for key in members:
            shared[key] += weight
    best_fit, best_shared = (max(each.values(), default=0) or 1 for each in (fits, shared))
    return {
        key: fit / best_fit * (1 + SECTION_WORTH * shared[key] / best_shared) / (1 + SECTION_WORTH)
        for key, fit in fits.items()
    }


def _keywords(db: Database, profiles: Sequence[Profile]) -> dict[str, float]:
    """The stems that say most about the thing, other than its name, with their weights."""
    uses: Counter[str] = Counter()
    names: set[str] = set()
    for fields in map(fields_of, profiles):
        uses.update(map(stem, f"{fields.said} {fields.sections} {fields.subjects}".split()))
        names.update(map(stem, fields.names.split()))
    names |= {stem(profile.key.partition("/")[0]) for profile in profiles}
    common = [word for word, _ in uses.most_common() if word not in names | FILLER_STEMS]
    common = common[:WORDS_WEIGHED]
    rarities = matching.rarities(db, LABELS, [[word] for word in common])
    # Beyond this rarity a word is more likely an accident than a subject.
    weights = {word: uses[word] * min(rare, 6) for word, rare in zip(common, rarities, strict=True)}
    return dict(Counter(weights).most_common(KEYWORDS))


def _sections(db: Database, listings: Collection[Listing]) -> list[set[str]]:
    """The members of each listing's section. Forks and copies of a list count once."""
    places = {(each.family, each.section_json): each for each in listings}
    return [
        {key for (key,) in db.rows(SECTION, each.source_key, each.page, each.section_json) if key}
        for each in places.values()
    ]
