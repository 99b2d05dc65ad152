"""Find what could be used instead of a project.

A rival is described in the same words, is listed in the same sections, or says that it is an
alternative. Any one of those often misleads, so they are added up and must reach a bar.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from crawler.search import index
from crawler.search.fields import LONGEST_NAME, Fields, Relevance, read_fields
from crawler.search.filters import EVERYTHING, RANKED, Condition, all_of
from crawler.search.names import find_key, names_of
from crawler.search.profiles import (
    Listing,
    Profile,
    blurbs_of,
    describing,
    read_profiles,
    title_of,
)
from crawler.search.query import FILLERS, VAGUE, parse, subject_stems
from crawler.search.score import score
from crawler.search.sites import LIVE_ENTRIES
from crawler.search.successors import (
    closeness_in,
    find_dropped,
    of_like_kind,
    read_if_dead,
    successors,
)
from crawler.search.text import squashed, stem, stemmed, words
from crawler.storage.database import Database

SECTION = f"""
    SELECT DISTINCT e.key FROM {LIVE_ENTRIES} e
    WHERE e.source_id = (SELECT id FROM repos WHERE key = ?) AND e.page = ? AND e.section = ?
"""
CANDIDATES = 150
# A fit is the cosine of two things' words, with this much for each other kind of evidence.
SECTION_WORTH = 2.4
COMPARISON_WORTH = 0.35
CLAIM_WORTH = 0.55
SCORE_WORTH = 0.04
# What no list has can share no section, and should not lose all of that.
UNLISTED_WORTH = 0.2
# Of those that reach this fit, four in five are real rivals.
SURE_FIT = 1.05
# Below this, a thing is not even a guess.
LEAST_FIT = 0.55
# Two things are described alike if their words have this cosine.
ALIKE = 0.3
MOST_NAMESAKES = 4
# Lists drop the dead, so what this many of them carry is taken to be alive.
LISTS_OF_THE_LIVING = 3
FEWEST_SUCCESSORS = 5
NOT_A_SUBJECT = frozenset(map(stem, FILLERS | VAGUE))
# As stems, what a rival says near the name, for which "@" stands.
CLAIMS = "altern|replac|substitut"
COMPARISONS = "like|similar|inspir|instead|fork|successor|than"
CLAIM = re.compile(rf" (?:{CLAIMS})(?: \w+){{0,3}} @ | clone of @ | @ (?:{CLAIMS}|clone) ")
COMPARISON = re.compile(
    rf" (?:{COMPARISONS})(?: \w+){{0,3}} @ | @ (?:like|inspir|fork|compat|style) "
)


class _Candidate(NamedTuple):
    """A possible rival."""

    # How much evidence there is for it.
    fit: float
    # What it is ranked by.
    merit: float
    key: str
    name: str
    # Whether it has the thing's first keyword, or claims to replace it.
    is_on_subject: bool


class Alternatives(NamedTuple):
    """A thing's name and description, and how well other keys stand in for it."""

    name: str
    description: str
    fits: dict[str, float]
    is_known: bool


def alternatives(db: Database, name: str, wish: str, condition: Condition) -> Alternatives | None:
    """The rivals of what a query names. None if the name means nothing to the catalog.

    Those that have the words of `wish` fit better.
    """
    key = find_key(db, name) if len(name.split()) == 1 else None
    originals = read_profiles(db, [key] if key else []) or _likeliest_named(db, name)
    key = originals[0].key if originals else key or find_dropped(db, name)
    dead = read_if_dead(db, key) if key else None
    if dead:
        originals = [dead]
        fits = successors(db, dead, condition)
    elif "/" not in name:
        fits = rivals(db, originals, name, condition)
    elif originals:
        fits = rivals(db, originals, title_of(originals[0]) or name, condition)
        if len(fits) < FEWEST_SUCCESSORS and _may_be_dead(originals[0]):
            fits |= _further_successors(db, originals[0], fits, condition)
    else:
        return Alternatives(name, "", {}, is_known=False) if key else None
    if terms := parse(wish):
        wished = Relevance(terms, [1] * len(terms))
        for rival, fields in read_fields(db, fits).items():
            fits[rival] *= 1 + wished.of(fields)
    if not originals:
        return Alternatives(name, "", fits, is_known=True) if fits else None
    said = filter(None, [originals[0].description, *blurbs_of(originals[0])[:3]])
    return Alternatives(originals[0].name, " ".join(said), fits, is_known=True)


def _may_be_dead(profile: Profile) -> bool:
    """Whether no crawl has fetched a project and few lists carry it, so nothing says it lives."""
    lists = {each.family for each in profile.listings if each.family}
    return not profile.fetched_at and len(lists) < LISTS_OF_THE_LIVING


def _further_successors(
    db: Database, profile: Profile, fits: dict[str, float], condition: Condition
) -> dict[str, float]:
    """Return a few successors that are described alike, with merits below those of `fits`."""
    name = title_of(profile) or ""
    own_words = _words_said([profile], name)
    found = [key for key in successors(db, profile, condition) if key not in fits]
    labels = read_fields(db, found)
    alike = [
        key
        for key in found
        if not _has_name(labels[key], name) and _cosine(own_words, _words_of(labels[key])) >= ALIKE
    ]
    least = min(fits.values(), default=1)
    wanted = alike[: FEWEST_SUCCESSORS - len(fits)]
    return {key: least / rank for rank, key in enumerate(wanted, 2)}


def rivals(
    db: Database, profiles: Sequence[Profile], name: str, condition: Condition
) -> dict[str, float]:
    """What could replace the thing that `profiles` describe, best first, each with its merit."""
    is_list = any(profile.kind == "list" for profile in profiles)
    condition = all_of(condition, of_like_kind(is_list=is_list))
    profiles = _with_namesakes(db, profiles, name)
    own_words = _words_said(profiles, name)
    keywords = _keywords(db, own_words)
    beside = _listed_beside(db, profiles)
    keys = {*beside, *_with_two_of(db, keywords, condition), *_mentions(db, name, condition)}
    labels = read_fields(db, keys - {profile.key for profile in profiles})

    where, params = condition
    query = f"""
        SELECT d.key, d.title, d.lists, d.score FROM {RANKED} WHERE {where} AND d.key IN ({{}})
    """
    candidates = []
    for key, title, lists, total in db.rows_in(query, labels, *params):
        fields = labels[key]
        is_article = not is_list and len((title or "").split()) > LONGEST_NAME
        if is_article or _has_name(fields, name):
            continue
        its_words = _words_of(fields)
        claim = _claim_worth(fields, name)
        by_words = _cosine(own_words, its_words) + claim
        fit = by_words + SCORE_WORTH * total
        if not (lists and beside):
            fit += UNLISTED_WORTH
        elif _may_be_alike(own_words, fields):
            fit += SECTION_WORTH * beside.get(key, 0) / math.sqrt(lists)
        candidates.append(
            _Candidate(
                fit=fit,
                merit=fit * (by_words + 0.1) * (1 + total),
                key=key,
                name=squashed(title or key),
                is_on_subject=claim == CLAIM_WORTH or any(x in its_words for x in keywords[:1]),
            )
        )
    return _choose(candidates)


def _choose(candidates: list[_Candidate]) -> dict[str, float]:
    """The merits of those that fit well, best first. If none does, that of the best guess."""
    by_name: dict[str, _Candidate] = {}
    for each in sorted(candidates, reverse=True):
        by_name.setdefault(each.name, each)
    best_first = sorted(by_name.values(), key=lambda each: -each.merit)
    chosen = [each for each in best_first if each.fit >= SURE_FIT]
    if not chosen:
        guesses = [each for each in best_first if each.fit >= LEAST_FIT]
        chosen = sorted(guesses, key=lambda each: not each.is_on_subject)[:1]
    return {each.key: each.merit for each in chosen}


def _likeliest_named(db: Database, name: str) -> list[Profile]:
    """Of the things with this name, the one that its would-be rivals mean. Empty if none has it."""
    labels = read_fields(db, _mentions(db, name, EVERYTHING)).values()
    claimed = Counter(x for each in labels if _claim_worth(each, name) for x in _words_of(each))

    def likelihood(profile: Profile) -> float:
        is_official = squashed(name) in squashed(profile.key.lstrip("/").partition("/")[0])
        likeness = _cosine(claimed, _words_said([profile], name))
        return score(profile).total ** 2 * (0.1 + likeness) * (2 if is_official else 1)

    return sorted(_things_named(db, name), key=likelihood)[-1:]


def _things_named(db: Database, name: str) -> list[Profile]:
    """The best few things with this name, or else with one word before it: "GNU Screen"."""
    found = index.things_named(db, [name]) if squashed(name) else []
    keys = [each.key for each in found if squashed(name) in names_of(each.key, each.title)]
    keys = keys or [each.key for each in found if words(each.title)[1:] == words(name)]
    profiles = read_profiles(db, keys[:MOST_NAMESAKES])
    return sorted(profiles, key=lambda profile: keys.index(profile.key))


def _with_namesakes(db: Database, profiles: Sequence[Profile], name: str) -> list[Profile]:
    """Add the thing's other keys: its site and its old names, where no crawl has joined them."""
    own_words = _words_said(profiles, name)
    same = {
        other.key: other
        for other in _things_named(db, name)
        if _cosine(own_words, _words_said([other], name)) >= ALIKE
    }
    return list((same | {profile.key: profile for profile in profiles}).values())


def _first_entries(profile: Profile) -> list[Listing]:
    """One entry of each list. Its later ones for the same thing mostly speak of a part or a use."""
    firsts: dict[str, Listing] = {}
    for each in describing(profile):
        if each.is_entry:
            firsts.setdefault(each.source_key, each)
    return list(firsts.values())


def _words_said(profiles: Sequence[Profile], name: str) -> Counter[str]:
    """How many of a thing's descriptions and headings have each stem, but for its own name."""
    texts = []
    for profile in profiles:
        texts.append(" ".join([profile.description or "", *profile.topics]))
        for entry in _first_entries(profile):
            texts += [entry.description or "", *entry.section[-1:]]
    own_name = subject_stems(name)
    return Counter(word for text in texts for word in sorted(subject_stems(text) - own_name))


def _words_of(fields: Fields) -> Counter[str]:
    """How often each stem is said of a thing or heads its sections, but for its own name."""
    ignored = NOT_A_SUBJECT.union(fields.names.split())
    return Counter(x for x in f"{fields.said} {fields.sections}".split() if x not in ignored)


def _may_be_alike(own_words: Counter[str], fields: Fields) -> bool:
    """Whether a neighbour's description, if it has one, shares a word. In "Showcases" few do."""
    described = _words_of(fields._replace(sections=""))
    return not described or not own_words.keys().isdisjoint(described)


def _cosine(one: Counter[str], other: Counter[str]) -> float:
    """How alike two things' words are. The 2 keeps a word or two from being proof."""
    shared = sum(one[word] * count for word, count in other.items())
    if not shared:
        return 0
    return shared / (math.hypot(*one.values()) * math.hypot(*other.values(), 2))


def _listed_beside(db: Database, profiles: Sequence[Profile]) -> dict[str, float]:
    """How closely other keys are listed with the thing."""
    # Forks and copies of a list count once.
    places = {(x.family, x.section_json): x for each in profiles for x in _first_entries(each)}
    sections = [
        [key for (key,) in db.rows(SECTION, each.source_key, each.page, each.section_json)]
        for each in places.values()
    ]
    return closeness_in(sections, len(places))


def _keywords(db: Database, own_words: Counter[str]) -> list[str]:
    """The three words that are most often said of a thing and least often of others."""
    common = dict(own_words.most_common(8))
    rarities = index.rarities(db, [index.count(db, index.LABELS, [word]) for word in common])
    weights = Counter({x: common[x] * rarity for x, rarity in zip(common, rarities, strict=True)})
    return [word for word, _ in weights.most_common(3)]


def _with_two_of(db: Database, stems: list[str], condition: Condition) -> list[str]:
    """The best of those whose labels have two of the stems. One would give thousands."""
    query = index.expression(db.dialect, index.pairs([frozenset([each]) for each in stems]))
    return index.best_scored(db, query, condition, CANDIDATES) if query else []


def _mentions(db: Database, name: str, condition: Condition) -> Collection[str]:
    """The best of those whose labels have the name and a word that could make it a claim."""
    cues = f"{CLAIMS}|{COMPARISONS}|clone|compat|style".split("|")
    groups = [term.forms for term in parse(name)]
    if not groups:
        return []
    query = index.expression(db.dialect, [[*groups, cues]])
    return index.best_scored(db, query, condition, CANDIDATES)


@lru_cache(maxsize=16)
def _spellings(name: str) -> set[str]:
    """How a name stands in a thing's fields: as words, or written as one."""
    return {f" {stemmed(words(name))} ", f" {stem(squashed(name))} "}


def _has_name(fields: Fields, name: str) -> bool:
    """Whether the name is in a thing's own: it is then the same thing, or made for it."""
    return any(each in fields.names for each in _spellings(name))


def _claim_worth(fields: Fields, name: str) -> float:
    """What it adds if a thing's labels say that it replaces the name, or is like it."""
    said = fields.said + fields.sections
    for spelling in _spellings(name):
        said = said.replace(spelling, " @ ")
    if CLAIM.search(said):
        return CLAIM_WORTH
    return COMPARISON_WORTH if COMPARISON.search(said) else 0
