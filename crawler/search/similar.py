"""Find what could be used instead of a project."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

from crawler.search import index
from crawler.search.fields import Fields, Relevance, read_fields, subject_of
from crawler.search.filters import RANKED, UNINDEXED_KIND, Condition
from crawler.search.index import LABELS
from crawler.search.names import find_key
from crawler.search.profiles import (
    Listing,
    Profile,
    Row,
    blurbs_of,
    describing,
    read_profiles,
    summaries,
)
from crawler.search.query import FILLERS, VAGUE, Term, parse
from crawler.search.score import score
from crawler.search.sites import LIVE_ENTRIES
from crawler.search.text import name_words, squashed, stem, stemmed, words
from crawler.storage.database import Database

SECTION = f"""
    SELECT DISTINCT e.key FROM {LIVE_ENTRIES} e
    WHERE e.source_id = (SELECT id FROM repos WHERE key = ?) AND e.page = ? AND e.section = ?
"""
MOST_ALIKE = 100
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
CANDIDATES = 150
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
    is_known: bool = True


def alternatives(db: Database, name: str, wish: str, condition: Condition) -> Alternatives | None:
    """Those that have the words of `wish` fit better. None if there are none."""
    keys = _keys_named(db, name)
    if not keys and "/" in name and len(name.split()) == 1:
        return Alternatives(name, "", {}, is_known=False)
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
    if not squashed(name):
        return []
    return [each.key for each in index.things_named(db, [name]).get(name, [])[:MOST_NAMESAKES]]


def _stand_ins(
    db: Database, originals: list[Profile], name: str, condition: Condition
) -> dict[str, float]:
    fits, labels = _likeness(db, originals, condition) if originals else ({}, {})
    if terms := parse(name):
        mentions = index.keys_with_all(db, terms, condition, CANDIDATES)
        # Every claim is a mention, so one can be missing only if mentions were cut short.
        if len(mentions) == CANDIDATES:
            cues = terms[0]._replace(loose_forms=frozenset(f"{BEFORE}|{AFTER}".split("|")))
            mentions |= index.keys_with_all(db, [*terms, cues], condition, CANDIDATES)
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


def _likeness(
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
    circles = [index.pairs(groups[:3]), index.pairs(groups)[:2]]
    if len(groups) < 3:
        circles = [[[keywords]]] if keywords else []
    found: list[str] = []
    for choices in circles:
        if len(found) < MOST_ALIKE:
            query = index.expression(db.dialect, choices)
            found += index.best_scored(db, query, condition, MOST_ALIKE)
    return set(list(dict.fromkeys(found))[:MOST_ALIKE])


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
    rarities = index.rarities(db, [index.count(db, LABELS, [word]) for word in likely])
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
