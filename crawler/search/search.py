"""Search: the index offers candidates, which are ordered by relevance and by their score."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from crawler.errors import BadUsage
from crawler.search import index
from crawler.search.fields import Relevance, read_fields, subject_of
from crawler.search.filters import RANKED, UNINDEXED_KIND, Condition, Filters
from crawler.search.index import LABELS, NOT_A_DUPLICATE, TEXTS
from crawler.search.names import find_key, share_of_name
from crawler.search.profiles import Listing, Row, read_listings, summaries
from crawler.search.query import Term, alternative_wanted, matches, parse, terms_in
from crawler.search.score import star_points
from crawler.search.semantic import Meaning
from crawler.search.similar import alternatives
from crawler.search.spelling import corrected
from crawler.search.text import name_words, squashed, stem, words
from crawler.storage.database import Database
from crawler.urls import LINK_PREFIX

LONGEST_QUERY = 2000
CANDIDATES = 150
# A word in this many things' labels.
COMMON = 2000
# What the best match in a text adds, beside about 0.6 for one in the labels. A README mentions
# many things that its project is not, while a page's text is all that it has.
README_WORTH = 0.12
PAGE_WORTH = 0.4
MEANING_SHARE = 0.75
# Meaning says less of one word, which may be a name, and of a rival's claim to be an alternative.
LESSER_MEANING_SHARE = 0.5
SCORE_POWER = 0.85
# One word is most likely a name, and several may be a subject.
NAME_BONUS = 2.0
PHRASE_NAME_BONUS = 1.15
# A link is as often an article about a thing as the thing. A list is seldom what was asked for.
LINK_WORTH = 0.75
LIST_WORTH = 0.6
ASKED_LIST_WORTH = 1.5
FIRST_PAGE = 20
MOST_LISTINGS = 20


class Found(NamedTuple):
    """A page of results."""

    keys: list[str]
    rows: list[Row]
    has_more: bool
    # What was searched for instead, if a word seemed mistyped.
    corrected: str | None
    # The name of the thing that these are alternatives to.
    alternative_to: str | None


def search(
    db: Database,
    text: str,
    filters: Filters,
    limit: int,
    offset: int = 0,
    meaning: Meaning | None = None,
) -> Found:
    if len(text) > LONGEST_QUERY:
        raise BadUsage(f"A search can be at most {LONGEST_QUERY:,} characters long.")
    condition, end = filters.sql(db), offset + limit
    named = find_key(db, text) if len(text.split()) == 1 else None
    first = list(_ranks(db, {named: 1}, condition, "")) if named else []
    mended = None if first else corrected(db, text)
    text = mended or text
    terms, wanted = parse(text), max(CANDIDATES, end + 1)

    original, fits = None, None
    if (asked := alternative_wanted(text)) and (others := alternatives(db, *asked, condition)):
        original, fits = others.name, others.fits
        if meaning and others.description:
            cosines = meaning.cosines(db, others.description, fits)
            known = {key: cosines[key] for key in cosines.keys() & fits.keys()}
            fits = _fused(fits, known, LESSER_MEANING_SHARE)
    if not fits:
        original, fits = None, _fits_by_words(db, terms, condition, wanted)
        if meaning and terms:
            share = MEANING_SHARE if len(terms) > 1 else LESSER_MEANING_SHARE
            fits = _fused(fits, meaning.cosines(db, text, fits), share)
        fits = _without_filler(db, fits, terms)
    ranks = _ranks(db, fits, condition, text)
    best = first + sorted(ranks.keys() - first, key=lambda key: (-ranks[key], key))
    rows = _with_evidence(db, summaries(db, best[offset:end]), terms)
    return Found(best[offset:end], rows, len(best) > end, mended, original)


class Matcher:
    """Tells whether a search finds a thing, so that a feed can follow that search.

    It finds what has every word, and what is on its first page with most of them.
    """

    def __init__(self, db: Database, text: str, filters: Filters) -> None:
        self._db = db
        self._condition = filters.sql(db)
        self._has_filters = filters != Filters()
        self._terms = parse(text)
        self._keys: set[str] = set()
        if self._terms:
            self._keys = _keys_found(db, text, filters)

    def finds(self, key: str, text: str) -> bool:
        """`text` is what an entry says of the thing, since the index forgets what is removed."""
        if key.startswith(LINK_PREFIX):
            key = find_key(self._db, f"https:{key}") or key
        if key in self._keys:
            return True
        if not matches(self._terms, text):
            return False
        where, params = self._condition
        query = f"SELECT 1 FROM {RANKED} WHERE {where} AND d.key = ?"
        return not self._has_filters or bool(self._db.value(query, *params, key))


def _keys_found(db: Database, text: str, filters: Filters) -> set[str]:
    page = search(db, text, filters, FIRST_PAGE)
    if page.alternative_to:
        return set(page.keys)
    terms = parse(page.corrected or text)
    having = [index.keys_with(db, term, filters.sql(db)) for term in terms]
    with_most = {key for key in page.keys if 2 * sum(key in each for each in having) > len(terms)}
    return with_most | set.intersection(*having)


def _fits_by_words(
    db: Database, terms: list[Term], condition: Condition, wanted: int
) -> dict[str, float]:
    if not terms:
        return {}
    counts = [index.count(db, LABELS, term.loose_forms) for term in terms]
    rarities = index.rarities(db, counts)
    best_labels = partial(index.best_matches, db, LABELS, terms, condition, wanted)
    required = _required_terms(terms, counts)
    in_labels = best_labels(weights=rarities, among=required)
    if required and len(in_labels) < wanted:
        in_labels = best_labels(weights=rarities)
    in_texts, partly = {}, {}
    # Ranking most of the texts is slow, so it is left out where labels give plenty.
    exact_counts = (index.count(db, LABELS, term.forms, COMMON) for term in terms)
    if min(counts) < COMMON or min(exact_counts) < COMMON:
        in_texts = index.best_matches(db, TEXTS, terms, condition, wanted, every=True)
    if len(in_labels) + len(in_texts) < wanted and (len(terms) > 1 or not in_texts):
        partly = index.best_matches(db, TEXTS, terms, condition, wanted)

    relevance = Relevance(terms, rarities)
    labels = read_fields(db, in_labels.keys() | in_texts.keys() | partly.keys())
    fits = {key: relevance.of(fields) for key, fields in labels.items()}
    for found, share in ((in_texts, 1), (partly, 1 / len(terms))):
        best = max(found.values(), default=0) or 1
        for key in found.keys() & fits.keys():
            worth = PAGE_WORTH if "://" in key else README_WORTH
            fits[key] += share * worth * found[key] / best
    return fits


def _required_terms(terms: list[Term], counts: list[int]) -> list[index.Choice]:
    """Once the rarer words give plenty, a common one alone makes no candidate, but two do."""
    rare, common, found = [], [], 0
    for count, term in sorted(zip(counts, terms, strict=True), key=itemgetter(0)):
        if min(found, count) < COMMON:
            rare.append(term.loose_forms)
            found += count
        else:
            common.append(term.loose_forms)
    return [*([group] for group in rare), *index.pairs(common)] if common else []


def _fused(fits: dict[str, float], cosines: dict[str, float], share: float) -> dict[str, float]:
    """Each measure as a share of its best. What has no vector yet goes by its words alone."""
    if not cosines:
        return fits
    best_fit, best_cosine = max(fits.values(), default=0) or 1, max(*cosines.values(), 0.1)
    fused = {}
    for key in fits.keys() | cosines.keys():
        by_words = fits.get(key, 0) / best_fit
        by_meaning = max(cosines[key], 0) / best_cosine if key in cosines else by_words
        fused[key] = (1 - share) * by_words + share * by_meaning
    return fused


def _without_filler(db: Database, fits: dict[str, float], terms: list[Term]) -> dict[str, float]:
    """A list is a result only if its name or description has every word."""
    lists = f"SELECT key FROM ranked d WHERE {UNINDEXED_KIND} = 'list' AND key IN ({{}})"
    filler = {
        key
        for key, fields in read_fields(db, [key for (key,) in db.rows_in(lists, fits)]).items()
        if any(term.loose_forms.isdisjoint("".join(fields).split()) for term in terms)
    }
    return {key: fit for key, fit in fits.items() if key not in filler}


def _ranks(
    db: Database, fits: dict[str, float], condition: Condition, text: str
) -> dict[str, float]:
    """The rank of each key that meets the condition: its fit, by its score, kind and name."""
    where, params = condition
    query = f"""
        SELECT d.key, d.kind, d.title, d.score, r.stars FROM {RANKED}
        WHERE {NOT_A_DUPLICATE} AND {where} AND d.key IN ({{}})
    """
    typed = squashed(text)
    bonus = PHRASE_NAME_BONUS if " " in text else NAME_BONUS
    list_worth = ASKED_LIST_WORTH if "awesome" in words(text) else LIST_WORTH
    ranks = {}
    for key, kind, title, score, stars in db.rows_in(query, fits, *params):
        named = share_of_name(typed, key, title) ** 3
        worth = {"list": list_worth, "link": 1 if named == 1 else LINK_WORTH}.get(kind, 1)
        # Stars count a second time, since a searcher mostly wants the answer that others use.
        quality = (1 + score + star_points(stars)) ** SCORE_POWER
        ranks[key] = fits[key] * quality * worth * bonus**named
    return ranks


def _with_evidence(db: Database, rows: dict[str, Row], terms: Sequence[Term]) -> list[Row]:
    """Add `matched`, the entry that has the most of the terms, and `words`, their spellings."""
    listings = read_listings(db, rows)
    forms = frozenset().union(*(term.loose_forms for term in terms))
    results = []
    for key, row in rows.items():
        entries = [each for each in listings.get(key, ()) if each.is_entry][:MOST_LISTINGS]
        shown = [row["repo"], row["title"], row["description"], *row["topics"]]
        matched = None
        if entries:
            best = max(entries, key=lambda entry: terms_in(terms, _text_of(entry)))
            shown.append(_text_of(best))
            matched = {
                "list": best.source,
                "section": best.section,
                "title": best.title,
                "description": best.description,
            }
        spelled = set(name_words(" ".join(filter(None, shown))))
        found = sorted(word for word in spelled if stem(word) in forms)
        results.append(row | {"matched": matched, "words": found})
    return results


def _text_of(entry: Listing) -> str:
    parts = (entry.title, entry.description, *entry.section, subject_of(entry.source))
    return " ".join(filter(None, parts))
