"""What is like a thing: listed in the same subject's sections, and described in the same words."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from crawler.search import matching
from crawler.search.blurbs import describing
from crawler.search.fields import Fields, subject_of
from crawler.search.filters import Condition
from crawler.search.index import LABELS
from crawler.search.profiles import Listing, Profile
from crawler.search.query import FILLERS, VAGUE, Term
from crawler.search.relevance import Relevance, read_fields
from crawler.search.score import score
from crawler.search.stems import stem
from crawler.search.words import name_words, words
from crawler.storage.database import Database

SECTION = """
    SELECT DISTINCT coalesce(n.new_key, l.target_key, k.key)
    FROM links l LEFT JOIN renames n ON n.old_key = l.target_key
    LEFT JOIN link_keys k ON k.id = l.id
    WHERE l.source_id = (SELECT id FROM repos WHERE key = ?) AND l.page = ? AND l.section = ?
        AND l.removed_at IS NULL AND l.kind = 'entry'
"""
CANDIDATES = 100
# A larger section is a heap, and reading it would be slow.
LARGEST_SECTION = 150
WORDS_WEIGHED, KEYWORDS = 16, 8
# What a word counts beside one in a blurb. A heading names a subject if blurbs use its word.
SUBJECT_HEADING, OTHER_HEADING, LIST_NAME = 1.5, 0.3, 0.7
ECHO_POWER = 0.25
SECTION_WORTH = 1.0
LEAST_FIT = 0.01


def likeness(db: Database, profiles: Sequence[Profile], condition: Condition) -> dict[str, float]:
    """How like the profiles, which are all of one thing, other keys are. The best is about 1."""
    own = {profile.key for profile in profiles}
    listings = [each for profile in profiles for each in describing(profile) if each.is_entry]
    sections = [members - own for members in _sections(db, listings)]
    beside = read_fields(db, set().union(*sections))
    keywords = _keywords(db, profiles, beside.values())
    terms = [Term(word, frozenset([word]), frozenset([word])) for word in keywords]
    found = _described_alike(db, list(keywords), condition)
    elsewhere = {
        key: fields
        for key, fields in read_fields(db, found - own - beside.keys()).items()
        # Only being on the same list is no likeness.
        if any(f" {word} " in fields.said + fields.sections for word in keywords)
    }
    relevance = Relevance(terms, list(keywords.values()))
    fits = {key: relevance.of(fields) + LEAST_FIT for key, fields in (beside | elsewhere).items()}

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


def _described_alike(db: Database, keywords: list[str], condition: Condition) -> set[str]:
    """Those with one of the first two keywords and one of the rest. Any one would be thousands."""
    groups = [frozenset(group) for group in (keywords[:2], keywords[2:]) if group]
    if not groups:
        return set()
    terms = [Term("", group, group) for group in groups]
    return matching.keys_with_all(db, terms, condition, CANDIDATES)


def _keywords(
    db: Database, profiles: Sequence[Profile], beside: Collection[Fields]
) -> dict[str, float]:
    """The stems that say most about the thing, with their weights.

    Such a word is often said of it, rare in the catalog, and also said of what is listed beside it.
    """
    in_blurbs = {word for fields in beside for word in fields.said.split()}
    uses = _uses(profiles, in_blurbs)
    neighbours = ["".join(fields) for fields in beside]
    weights = {
        word: uses[word] * (0.1 + sum(f" {word} " in each for each in neighbours)) ** ECHO_POWER
        for word in sorted(uses, key=uses.__getitem__, reverse=True)[: 3 * WORDS_WEIGHED]
    }
    likely = dict(Counter(weights).most_common(WORDS_WEIGHED))
    rarities = matching.rarities(db, [matching.count(db, LABELS, [word]) for word in likely])
    weights = {word: likely[word] * rarity for word, rarity in zip(likely, rarities, strict=True)}
    return dict(Counter(weights).most_common(KEYWORDS))


def _uses(profiles: Sequence[Profile], in_blurbs: set[str]) -> dict[str, float]:
    """How much each stem is said of the thing. A namesake with a lower score counts far less."""
    uses: dict[str, float] = defaultdict(float)
    scores = [score(profile).total for profile in profiles]
    for profile, total in zip(profiles, scores, strict=True):
        said = [(" ".join([profile.description or "", *profile.topics]), "", "")]
        said += [
            (each.description or "", " ".join(each.section[-1:]), subject_of(each.source))
            for each in describing(profile)
            if each.is_entry
        ]
        ignored = FILLERS | VAGUE | set(name_words(profile.key))
        share = 2 ** (total - max(scores))
        for texts in said:
            blurb, heading, subject = (
                dict.fromkeys(stem(word) for word in words(text) if word not in ignored)
                for text in texts
            )
            for word in blurb:
                uses[word] += share
            for word in heading:
                is_subject = word in in_blurbs or word in blurb
                uses[word] += share * (SUBJECT_HEADING if is_subject else OTHER_HEADING)
            for word in subject:
                uses[word] += share * LIST_NAME
    return uses


def _sections(db: Database, listings: Collection[Listing]) -> list[set[str]]:
    """The members of each listing's section. Forks and copies of a list count once."""
    places = {(each.family, each.section_json): each for each in listings}
    sections = (
        {key for (key,) in db.rows(SECTION, each.source_key, each.page, each.section_json) if key}
        for each in places.values()
    )
    return [members for members in sections if len(members) <= LARGEST_SECTION]
