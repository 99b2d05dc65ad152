"""Search the catalog. The index offers candidates, which are ordered by relevance and score."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from crawler.errors import BadUsage
from crawler.search import index
from crawler.search.fields import Relevance, read_fields, subject_of
from crawler.search.filters import RANKED, UNINDEXED_KIND, Condition, Filters, all_of
from crawler.search.index import LABELS, NOT_A_DUPLICATE, TEXTS
from crawler.search.names import find_key, names_of
from crawler.search.profiles import Listing, ResultRow, read_listings, summaries
from crawler.search.query import Term, alternative_wanted, matches, parse, terms_in
from crawler.search.score import star_points
from crawler.search.semantic import Meaning
from crawler.search.similar import Alternatives, alternatives
from crawler.search.spelling import Reading, read_query
from crawler.search.text import name_words, squashed, stem, words
from crawler.storage.database import Database, marks

LONGEST_QUERY = 2000
CANDIDATES = 150
# A word in this many things' labels.
COMMON = 2000
# What the best match in a text adds, beside about 0.6 for one in the labels. A README mentions
# many things that its project is not, while a page's text is all that it has.
README_WORTH = 0.1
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
PASSAGE_CHARS = 200
MOST_PASSAGES = 20


class Found(NamedTuple):
    """A page of results."""

    keys: list[str]
    rows: list[ResultRow]
    total: int
    reading: Reading
    # The words of the query that nothing in the catalog has.
    unmatched: list[str]
    # The name of the thing that these are alternatives to.
    alternative_to: str | None


def search(
    db: Database,
    text: str,
    filters: Filters,
    limit: int,
    offset: int = 0,
    *,
    meaning: Meaning | None = None,
    as_typed: bool = False,
) -> Found:
    """One page of the results for `text`. Every page is cut from the same ranking."""
    if len(text) > LONGEST_QUERY:
        raise BadUsage(f"A search can be at most {LONGEST_QUERY:,} characters long.")
    condition = filters.sql(db)
    named = find_key(db, text) if len(text.split()) == 1 else None
    first = _ordered(db, {named: 1}, condition, "") if named else []
    reading = Reading() if first or as_typed or _names_a_repo(text) else read_query(db, text)
    text = reading.corrected or text
    terms = parse(text)

    asked = alternative_wanted(text)
    others = alternatives(db, *asked, condition) if asked else None
    if others:
        fits = _with_meaning(db, others, meaning)
        keys = sorted(fits, key=lambda key: (-fits[key], key))
        total = len(keys)
        unmatched = [] if others.is_known else [others.name]
    else:
        keys, total = _ranking(db, text, condition, first, offset + limit, meaning)
        unmatched = [] if first else [term.word for term in terms if not _is_indexed(db, term)]
    page = keys[offset : offset + limit]
    return Found(
        keys=page,
        rows=_with_evidence(db, summaries(db, page), terms),
        total=total,
        reading=reading,
        unmatched=unmatched,
        alternative_to=others.name if others else None,
    )


class Matcher:
    """Tells whether a search finds a thing, so that a feed can follow that search."""

    def __init__(self, db: Database, text: str, filters: Filters) -> None:
        # It is asked about every change, so all that needs a query is gathered first.
        self._owners: dict[str, str] = dict(
            db.rows("SELECT site, key FROM link_keys WHERE key <> site")
        )
        self._passing: set[str] | None = None
        if filters != Filters():
            where, params = filters.sql(db, gathering=True)
            rows = db.rows(f"SELECT d.key FROM {RANKED} WHERE {where}", *params)
            self._passing = {key for (key,) in rows}
        self._terms = parse(text)
        self._keys = _keys_found(db, text, filters) if self._terms else set()
        # Stemming is slow, and a word nearly always starts as its stem does.
        longest = max(self._terms, key=lambda term: len(term.word), default=None)
        self._starts = {form[:-1][:3] for form in longest.loose_forms} if longest else set()

    def finds(self, key: str, text: str) -> bool:
        """Whether the search finds a thing. `text` is its entry, which the index may have lost."""
        key = self._owners.get(key, key)
        if key in self._keys:
            return True
        if self._passing is not None and key not in self._passing:
            return False
        if not self._terms:
            return True
        letters = squashed(text)
        return any(start in letters for start in self._starts) and matches(self._terms, text)


def _keys_found(db: Database, text: str, filters: Filters) -> set[str]:
    """The keys that have every word, and those on the first page that have most of them."""
    page = search(db, text, filters, FIRST_PAGE)
    if page.alternative_to:
        return set(page.keys)
    terms = parse(page.reading.corrected or text)
    having = [index.keys_with(db, term, filters.sql(db)) for term in terms]
    with_most = {key for key in page.keys if 2 * sum(key in each for each in having) > len(terms)}
    return with_most | set.intersection(*having)


def _names_a_repo(text: str) -> bool:
    """Whether alternatives are asked for by an address, which is not for correcting."""
    asked = alternative_wanted(text)
    return asked is not None and "/" in asked[0]


def _is_indexed(db: Database, term: Term) -> bool:
    return any(
        index.count(db, table, index.forms_for(db.dialect, table, term), most=1)
        for table in (LABELS, TEXTS)
    )


def _ranking(
    db: Database,
    text: str,
    condition: Condition,
    first: list[str],
    length: int,
    meaning: Meaning | None,
) -> tuple[list[str], int]:
    """At least the first `length` results, and how many there are in all.

    The ranking grows in rounds of ever more candidates. A round settles only the best third of
    its own and never moves what is settled, so the order is the same however much is asked for.
    """
    terms = parse(text)
    settled = dict.fromkeys(first)
    total = len(first)
    wanted = CANDIDATES
    while terms:
        fits = _fits_by_words(db, terms, condition, wanted)
        is_last = len(fits) < wanted
        if meaning:
            share = MEANING_SHARE if len(terms) > 1 else LESSER_MEANING_SHARE
            fits = _fused(fits, meaning.cosines(db, text, fits), share)
        best = _ordered(db, _without_loose_lists(db, fits, terms), condition, text)
        if is_last:
            settled |= dict.fromkeys(best)
            return list(settled), len(settled)
        if wanted == CANDIDATES:
            seen = list({*first, *best})
            unseen = (f"d.key NOT IN ({marks(['', *seen])})", ["", *seen])
            total = len(seen) + index.count_results(db, terms, all_of(condition, unseen))
        settled |= dict.fromkeys(best[: wanted // 3])
        if len(settled) >= length:
            break
        wanted *= 4
    return list(settled), total


def _with_meaning(db: Database, others: Alternatives, meaning: Meaning | None) -> dict[str, float]:
    """Blend the rivals' fits with how near their vectors are to the original's description."""
    if not (meaning and others.description):
        return others.fits
    cosines = meaning.cosines(db, others.description, others.fits)
    known = {key: cosines[key] for key in cosines.keys() & others.fits.keys()}
    return _fused(others.fits, known, LESSER_MEANING_SHARE)


def _fits_by_words(
    db: Database, terms: list[Term], condition: Condition, wanted: int
) -> dict[str, float]:
    """How well the candidates' words fit. There are fewer than `wanted` only if that is all."""
    counts = [index.count(db, LABELS, term.loose_forms) for term in terms]
    rarities = index.rarities(db, counts)
    best_labels = partial(index.best_matches, db, LABELS, terms, condition, wanted)
    required = _required_terms(terms, counts)
    in_labels = best_labels(weights=rarities, among=required)
    if required and len(in_labels) < wanted:
        in_labels = best_labels(weights=rarities)
    in_texts = {}
    partly = {}
    # Ranking most of the texts is slow, so it is left out where labels give plenty.
    exact_counts = (index.count(db, LABELS, term.forms, COMMON) for term in terms)
    if min(counts) < COMMON or min(exact_counts) < COMMON:
        in_texts = index.best_matches(db, TEXTS, terms, condition, wanted, every=True)
    if len(in_labels | in_texts) < wanted and (len(terms) > 1 or not in_texts):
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
    """What a candidate must have: a rare term, or two common ones. Nothing if none is common."""
    rare = []
    common = []
    found = 0
    for count, term in sorted(zip(counts, terms, strict=True), key=itemgetter(0)):
        if min(found, count) < COMMON:
            rare.append(term.loose_forms)
            found += count
        else:
            common.append(term.loose_forms)
    return [*([group] for group in rare), *index.pairs(common)] if common else []


def _fused(fits: dict[str, float], cosines: dict[str, float], share: float) -> dict[str, float]:
    """Blend the fits by words and by meaning. What has no vector yet goes by its words alone."""
    if not cosines:
        return fits
    best_fit = max(fits.values(), default=0) or 1
    best_cosine = max(*cosines.values(), 0.1)
    fused = {}
    for key in fits.keys() | cosines.keys():
        by_words = fits.get(key, 0) / best_fit
        by_meaning = max(cosines[key], 0) / best_cosine if key in cosines else by_words
        fused[key] = (1 - share) * by_words + share * by_meaning
    return fused


def _without_loose_lists(
    db: Database, fits: dict[str, float], terms: list[Term]
) -> dict[str, float]:
    """Leave out the lists whose names and descriptions lack any of the terms."""
    lists = f"SELECT key FROM ranked d WHERE {UNINDEXED_KIND} = 'list' AND key IN ({{}})"
    loose = {
        key
        for key, fields in read_fields(db, [key for (key,) in db.rows_in(lists, fits)]).items()
        if any(term.loose_forms.isdisjoint("".join(fields).split()) for term in terms)
    }
    return {key: fit for key, fit in fits.items() if key not in loose}


def _ordered(db: Database, fits: dict[str, float], condition: Condition, text: str) -> list[str]:
    """The keys that meet the condition, best first by their fit, score, kind and name."""
    where, params = condition
    query = f"""
        SELECT d.key, d.kind, d.title, d.score, r.stars, r.archived FROM {RANKED}
        WHERE {NOT_A_DUPLICATE} AND {where} AND d.key IN ({{}})
    """
    typed = squashed(text)
    bonus = PHRASE_NAME_BONUS if " " in text else NAME_BONUS
    list_worth = ASKED_LIST_WORTH if "awesome" in words(text) else LIST_WORTH
    ranks = {}
    for key, kind, title, score, stars, archived in db.rows_in(query, fits, *params):
        # This is 1 if all of its name was typed, and falls quickly for only the start of it.
        starting = [name for name in names_of(key, title) if name.startswith(typed)]
        named = max((len(typed) / len(name) for name in starting), default=0) ** 3
        worth = {"list": list_worth, "link": 1 if named == 1 else LINK_WORTH}.get(kind, 1)
        if not archived:
            # A project that many have starred is no worse for being on no list.
            score = max(score, 2 * star_points(stars))
        # Stars count a second time, since a searcher mostly wants the answer that others use.
        quality = (1 + score + star_points(stars)) ** SCORE_POWER
        ranks[key] = fits[key] * quality * worth * bonus**named
    return sorted(ranks, key=lambda key: (-ranks[key], key))


def _with_evidence(
    db: Database, rows: dict[str, ResultRow], terms: Sequence[Term]
) -> list[ResultRow]:
    """Add the entry and the passage that have the most of the terms, and the terms' spellings."""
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
        passage = _passage(db, key, terms) if row["kind"] == "page" else None
        shown.append(passage)
        spelled = set(name_words(" ".join(filter(None, shown))))
        found = sorted(word for word in spelled if stem(word) in forms)
        results.append(row | {"matched": matched, "words": found, "passage": passage})
    return results


def _text_of(entry: Listing) -> str:
    parts = (entry.title, entry.description, *entry.section, subject_of(entry.source))
    return " ".join(filter(None, parts))


def _passage(db: Database, key: str, terms: Sequence[Term]) -> str | None:
    """The piece of a page's text that has the most of the terms, of those near their first uses."""
    text: str = db.value("SELECT text FROM texts WHERE key = ?", key) or ""
    passages = []
    for term in terms:
        # A stem's last letter may not be the word's: "librari".
        starts = "|".join(re.escape(x[:-1] if len(x) > 3 else x) for x in sorted(term.loose_forms))
        for match in islice(re.finditer(starts, text, re.IGNORECASE), MOST_PASSAGES):
            passages.append(_text_around(text, match.start()))
    best = max(passages, key=lambda passage: terms_in(terms, passage), default="")
    return best if terms_in(terms, best) else None


def _text_around(text: str, position: int) -> str:
    start = max(position - PASSAGE_CHARS // 3, 0)
    end = start + PASSAGE_CHARS
    passage = text[start:end]
    if start:
        passage = "…" + re.sub(r"^\S{0,20}\s", "", passage)
    if end < len(text):
        passage = re.sub(r"\s\S{0,20}$", "", passage) + "…"
    return " ".join(passage.split())
