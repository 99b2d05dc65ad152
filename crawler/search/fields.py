"""The words by which a thing is found, in four fields, and how well they answer a query.

The index's own ranking picks the candidates. They are ordered here by BM25F, which neither
database offers, and that gives both databases one order.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from crawler.search.profiles import Profile, describing
from crawler.search.query import Term
from crawler.search.text import label_words, name_words, words
from crawler.storage.database import Database

STORED_FIELDS = """
    SELECT d.key, names, said, sections, subjects
    FROM ranked d JOIN ranked_words w ON w.id = d.id WHERE d.key IN ({})
"""
# A title of more words is a description, as an article's is.
LONGEST_NAME = 4
# For each of `Fields`: the usual length, and how much length counts.
USUAL_CHARS = (15, 80, 25, 20)
LENGTH_SHARE = (0.5, 0.4, 0.4, 0.2)
# The larger this is, the more a repeated word adds.
SATURATION = 0.6
RELATED_WORD_SHARE = 0.4
PHRASE_BONUS = 0.15
COVERAGE_POWER = 0.4


class Fields(NamedTuple):
    """A thing's labels. Each field is words between spaces."""

    names: str
    # What it says of itself, and what lists say of it.
    said: str
    # The sections that it is listed in.
    sections: str
    # What its lists are about, and its owner and language, or its address.
    subjects: str


def fields_of(profile: Profile) -> Fields:
    """The words of a profile, before stemming."""
    if profile.kind == "page":
        address = unquote(profile.key.partition("//")[2])
        return Fields("", _spaced([profile.title]), "", " ".join(words(address)))
    entries = [each for each in describing(profile) if each.is_entry]
    titles = list(dict.fromkeys(each.title for each in entries if each.title))
    names = [title for title in titles if title.count(" ") < LONGEST_NAME]
    said = [profile.description, *profile.topics, *(t for t in titles if t not in names)]
    said += dict.fromkeys(each.description for each in entries)
    if profile.kind == "link":
        context = [profile.key[2:].partition("/")[0].rpartition(".")[0]]
    else:
        owner, _, name = profile.name.partition("/")
        names.insert(0, name)
        context = [owner, profile.language or ""]
        if profile.kind == "list":
            context.append("awesome list")
    return Fields(
        " ".join(dict.fromkeys(name_words(" ".join(names)))),
        _spaced(said),
        _spaced(title for each in entries for title in each.section),
        " ".join([_spaced(context), *map(subject_of, dict.fromkeys(x.source for x in entries))]),
    )


@lru_cache(maxsize=4096)
def subject_of(list_name: str) -> str:
    """What a list's name says that it is about: "rust" for awesome-rust."""
    owner, name = (words(part) for part in list_name.lower().replace("awesome", " ").split("/"))
    return " ".join(name or owner)


def read_fields(db: Database, keys: Collection[str]) -> dict[str, Fields]:
    """The indexed stems by key. A field has a space at both ends, so " stem " finds whole ones."""
    return {
        key: Fields(f" {names} ", f" {said} ", f" {sections} ", f" {subjects} ")
        for key, names, said, sections, subjects in db.rows_in(STORED_FIELDS, keys)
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
            [(f" {x} ", 1 if x in term.forms else RELATED_WORD_SHARE) for x in term.loose_forms]
            for term in terms
        ]
        self._phrases = [
            [f" {one} {other} " for one in first.loose_forms for other in second.loose_forms]
            for first, second in pairwise(terms)
        ]

    def of(self, fields: Fields) -> float:
        """The BM25F of `read_fields`' fields: less for a missing term, and more for a phrase."""
        whole = "".join(fields)
        total = 0.0
        covered = 0.0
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
        if found > 1:
            in_order = sum(any(each in whole for each in phrases) for phrases in self._phrases)
        bonus = 1 + PHRASE_BONUS * in_order / max(len(self._phrases), 1)
        return float(total * covered**COVERAGE_POWER * bonus)


def _spaced(texts: Iterable[str | None]) -> str:
    """The label words of all the texts, between spaces."""
    return " ".join(label_words(" ".join(filter(None, texts))))
