"""What is like a thing: listed in the same subject's sections, and described in the same words."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import chain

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
SUBJECT_HEADING, OTHER_HEADING, LIST_NAME = 1.5, 0.3, 0.2
# For each of `Fields`. All that a list carries has its subject, so that says little of likeness.
FIELD_WORTH = (1.0, 1.0, 0.6, 0.2)
# "Multiplexer" must outweigh "terminal", though it is said less often.
RARITY_POWER = 1.3
ECHO_POWER = 0.25
NAMESAKE_BASE = 1.3
SECTION_WORTH = 1.0
SIZE_POWER = 1.5
# Beside the best fit. Where no section weighs this much, even the best is not about the subject.
FULL_SECTION_WEIGHT = 0.6
LEAST_FIT = 0.01


def likeness(
    db: Database, profiles: Sequence[Profile], condition: Condition
) -> tuple[dict[str, float], dict[str, Fields]]:
    """How like the profiles other keys are, the best about 1, and those keys' labels.

    The profiles are all of one thing.
    """
    own = {profile.key for profile in profiles}
    listings = [each for profile in profiles for each in _chief_entries(profile)]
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
    relevance = Relevance(terms, list(keywords.values()), FIELD_WORTH)
    labels = beside | elsewhere
    fits = {key: relevance.of(fields) + LEAST_FIT for key, fields in labels.items()}

    # A section is about a subject as far as its members are described as the thing is. Those of
    # "Showcases" or "Good first issues" are not. A small section says more than a large one.
    shared: dict[str, float] = defaultdict(float)
    for members in (each & fits.keys() for each in sections):
        weight = math.fsum(fits[key] for key in members) / (len(members) + 3) ** SIZE_POWER
        for key in members:
            shared[key] += weight
    best_fit = max(fits.values(), default=1)
    best_shared = max([FULL_SECTION_WEIGHT * best_fit, *shared.values()])
    for key in fits:
        fits[key] *= (
            (1 + SECTION_WORTH * shared[key] / best_shared) / (1 + SECTION_WORTH) / best_fit
        )
    return fits, labels


def _chief_entries(profile: Profile) -> list[Listing]:
    """One for each list. Its later entries for the same thing mostly speak of a part or a use."""
    firsts: dict[str, Listing] = {}
    for each in describing(profile):
        if each.is_entry:
            firsts.setdefault(each.source_key, each)
    return list(firsts.values())


def _described_alike(db: Database, keywords: list[str], condition: Condition) -> set[str]:
    """Those with two of the first three keywords, or else one of the first two and any other.

    Any one keyword would give thousands.
    """
    groups = [frozenset([word]) for word in keywords]
    circles = [matching.pairs(groups[:3]), matching.pairs(groups)[:2]]
    if len(groups) < 3:
        circles = [[[keywords]]] if keywords else []
    found: list[str] = []
    for choices in circles:
        if len(found) < CANDIDATES:
            query = matching.expression(db.dialect, choices)
            found += matching.best_scored(db, query, condition, CANDIDATES)
    return set(list(dict.fromkeys(found))[:CANDIDATES])


def _keywords(
    db: Database, profiles: Sequence[Profile], beside: Collection[Fields]
) -> dict[str, float]:
    """The stems that say most about the thing, with their weights.

    Such a word is often said of it, rare in the catalog, and also said of what is listed beside it.
    """
    in_blurbs = set("".join(fields.said for fields in beside).split())
    uses = _uses(profiles, in_blurbs)
    most_used = sorted(uses, key=uses.__getitem__, reverse=True)[: 3 * WORDS_WEIGHED]
    among_most_used = frozenset(most_used).intersection
    echoes = Counter(chain.from_iterable(among_most_used("".join(x).split()) for x in beside))
    weights = {word: uses[word] * (0.1 + echoes[word]) ** ECHO_POWER for word in most_used}
    likely = dict(Counter(weights).most_common(WORDS_WEIGHED))
    rarities = matching.rarities(db, [matching.count(db, LABELS, [word]) for word in likely])
    weights = {
        word: likely[word] * rarity**RARITY_POWER
        for word, rarity in zip(likely, rarities, strict=True)
    }
    return dict(Counter(weights).most_common(KEYWORDS))


def _uses(profiles: Sequence[Profile], in_blurbs: set[str]) -> dict[str, float]:
    """How much each stem is said of the thing. A namesake with a lower score counts less."""
    uses: dict[str, float] = defaultdict(float)
    scores = [score(profile).total for profile in profiles]
    for profile, total in zip(profiles, scores, strict=True):
        said = [(" ".join([profile.description or "", *profile.topics]), "", "")]
        said += [
            (each.description or "", " ".join(each.section[-1:]), subject_of(each.source))
            for each in _chief_entries(profile)
        ]
        ignored = FILLERS | VAGUE | set(name_words(profile.key))
        share = NAMESAKE_BASE ** (total - max(scores))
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
