"""Search: the index offers candidates, which are ordered by relevance and by their score."""

from functools import partial
from operator import itemgetter
from typing import NamedTuple

from crawler.errors import BadUsage
from crawler.search import matching, standing
from crawler.search.alternatives import alternatives
from crawler.search.evidence import with_evidence
from crawler.search.filters import UNINDEXED_KIND, Condition, Filters
from crawler.search.index import LABELS, TEXTS
from crawler.search.meaning import Meaning
from crawler.search.names import find_key
from crawler.search.query import Term, alternative_wanted, parse
from crawler.search.relevance import Relevance, read_fields
from crawler.search.spelling import corrected
from crawler.search.summaries import Row, summaries
from crawler.storage.database import Database

LONGEST_QUERY = 2000
CANDIDATES = 150
# A word in this many things' labels.
COMMON = 2000
# What the best match in a text adds, beside about 0.6 for one in the labels. A README mentions
# many things that its project is not, while a page's text is all that it has.
README_WORTH, PAGE_WORTH = 0.12, 0.4
MEANING_SHARE = 0.75
# Meaning says less of one word, which may be a name, and of a rival's claim to be an alternative.
LESSER_MEANING_SHARE = 0.5


class Found(NamedTuple):
    """A page of results."""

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
    first = list(standing.ranks(db, {named: 1}, condition, "")) if named else []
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
    ranks = standing.ranks(db, fits, condition, text)
    best = first + sorted(ranks.keys() - first, key=lambda key: (-ranks[key], key))
    rows = with_evidence(db, summaries(db, best[offset:end]), terms)
    return Found(rows, len(best) > end, mended, original)


def _fits_by_words(
    db: Database, terms: list[Term], condition: Condition, wanted: int
) -> dict[str, float]:
    if not terms:
        return {}
    counts = [matching.count(db, LABELS, term.loose_forms) for term in terms]
    rarities = matching.rarities(db, counts)
    best_labels = partial(matching.best_matches, db, LABELS, terms, condition, wanted)
    telling = _telling(terms, counts)
    in_labels = best_labels(weights=rarities, among=telling)
    if telling and len(in_labels) < wanted:
        in_labels = best_labels(weights=rarities)
    in_texts, partly = {}, {}
    # Ranking most of the texts is slow, so it is left out where labels give plenty.
    exact_counts = (matching.count(db, LABELS, term.forms, COMMON) for term in terms)
    if min(counts) < COMMON or min(exact_counts) < COMMON:
        in_texts = matching.best_matches(db, TEXTS, terms, condition, wanted, every=True)
    if len(in_labels) + len(in_texts) < wanted and (len(terms) > 1 or not in_texts):
        partly = matching.best_matches(db, TEXTS, terms, condition, wanted)

    relevance = Relevance(terms, rarities)
    labels = read_fields(db, in_labels.keys() | in_texts.keys() | partly.keys())
    fits = {key: relevance.of(fields) for key, fields in labels.items()}
    for matches, share in ((in_texts, 1), (partly, 1 / len(terms))):
        best = max(matches.values(), default=0) or 1
        for key in matches.keys() & fits.keys():
            worth = PAGE_WORTH if "://" in key else README_WORTH
            fits[key] += share * worth * matches[key] / best
    return fits


def _telling(terms: list[Term], counts: list[int]) -> list[matching.Choice]:
    """Once the rarer words give plenty, a common one alone makes no candidate, but two do."""
    rare, common, found = [], [], 0
    for count, term in sorted(zip(counts, terms, strict=True), key=itemgetter(0)):
        if min(found, count) < COMMON:
            rare.append(term.loose_forms)
            found += count
        else:
            common.append(term.loose_forms)
    return [*([group] for group in rare), *matching.pairs(common)] if common else []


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
