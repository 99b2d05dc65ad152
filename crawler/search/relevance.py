"""How well a thing's labels answer a query: BM25F, which neither database offers.

The index's own ranking picks the candidates. Ordering them here gives both databases one order.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise

from crawler.search.fields import Fields
from crawler.search.query import Term
from crawler.storage.database import Database

WORDS = f"""
    SELECT d.key, {", ".join(Fields._fields)}
    FROM ranked d JOIN ranked_words w ON w.id = d.id WHERE d.key IN ({{}})
"""
# For each of `Fields`: the usual length, and how much length counts.
USUAL_CHARS = (15, 80, 25, 20)
LENGTH_SHARE = (0.5, 0.4, 0.4, 0.2)
# The larger this is, the more a repeated word adds.
SATURATION = 0.6
KIN_SHARE = 0.4
PHRASE_BONUS = 0.15
COVERAGE_POWER = 0.4


def read_fields(db: Database, keys: Collection[str]) -> dict[str, Fields]:
    """Each field has a space at both ends, so that " word " finds only whole words."""
    return {
        key: Fields(f" {names} ", f" {said} ", f" {sections} ", f" {subjects} ")
        for key, names, said, sections, subjects in db.rows_in(WORDS, keys)
    }


class Relevance:
    """Rates labels from 0 to about 1, for one query. `worth` is a word's in each of `Fields`."""

    def __init__(
        self,
        terms: Sequence[Term],
        rarities: Sequence[float],
        worth: Sequence[float] = (1, 1, 1, 1),
    ) -> None:
        # What divides a field's uses is a + b × its length.
        self._divisors = [
            ((1 - share) / each, share / usual / each)
            for each, usual, share in zip(worth, USUAL_CHARS, LENGTH_SHARE, strict=True)
        ]
        self._shares = [rarity / sum(rarities) for rarity in rarities]
        self._needles = [
            [(f" {form} ", 1 if form in term.forms else KIN_SHARE) for form in term.loose_forms]
            for term in terms
        ]
        self._phrases = [
            [f" {one} {other} " for one in first.loose_forms for other in second.loose_forms]
            for first, second in pairwise(terms)
        ]

    def of(self, fields: Fields) -> float:
        whole = "".join(fields)
        total = covered = 0.0
        found = 0
        for share, needles in zip(self._shares, self._needles, strict=True):
            uses = 0.0
            for needle, part in needles:
                if needle in whole:
                    for field, (a, b) in zip(fields, self._divisors, strict=True):
                        if needle in field:
                            uses += part * field.count(needle) / (a + b * len(field))
            if uses:
                total += share * uses / (uses + SATURATION)
                covered += share
                found += 1
        # A phrase takes two terms.
        in_order = 0
        for spellings in self._phrases if found > 1 else ():
            in_order += any(map(whole.__contains__, spellings))
        bonus = 1 + PHRASE_BONUS * in_order / max(len(self._phrases), 1)
        return float(total * covered**COVERAGE_POWER * bonus)
