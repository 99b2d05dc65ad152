"""Which section of a list a repository belongs in."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import orjson

from crawler.audit.findings import WrittenLink
from crawler.audit.suggestions.listings import Listing
from crawler.audit.suggestions.neighbourhood import Neighbourhood, Section
from crawler.audit.suggestions.vectors import Vocabulary, cosine, stems

# How much each sign counts, as fitted on real lists.
WORDS, HEADING, NEIGHBOURS, OWNER, SIZE = 25, 5.3, 4.6, 1.2, 0.7


def words_of(listings: Iterable[Listing]) -> Counter[str]:
    """In how many entries each word is said of a repository, or heads it."""
    counts: Counter[str] = Counter()
    for each in listings:
        headings = orjson.loads(each.section_json)[-2:]
        counts.update(stems(each.key.partition("/")[2], each.title, each.description, *headings))
    return counts


class Sections:
    """A list's sections, each known by its own words and by what other lists say of its entries."""

    def __init__(
        self,
        entries: Sequence[tuple[WrittenLink, str | None]],
        said_elsewhere: Mapping[str, Counter[str]],
        neighbourhood: Neighbourhood,
    ) -> None:
        self._neighbourhood = neighbourhood
        self._sizes = Counter(link.section for link, _ in entries)
        self._owners: dict[str, set[Section]] = defaultdict(set)
        counts: dict[Section, Counter[str]] = defaultdict(Counter)
        for link, key in entries:
            said = stems(link.title, link.description, *link.section[-2:])
            counts[link.section].update(said.union(said_elsewhere.get(key or "", ())))
            if key:
                self._owners[key.partition("/")[0]].add(link.section)
        self._vocabulary = Vocabulary(counts.values())
        self._vectors = {name: self._vocabulary.vector(each) for name, each in counts.items()}
        self._headings = {
            name: self._vocabulary.vector(Counter(stems(*name[-1:]))) for name in counts
        }

    def best_fit(self, said: Counter[str]) -> float:
        vector = self._vocabulary.vector(said)
        return max(cosine(vector, section) for section in self._vectors.values())

    def _signs(
        self, key: str, listings: Sequence[Listing], said: Counter[str]
    ) -> dict[Section, tuple[float, ...]]:
        vector = self._vocabulary.vector(said)
        likeness: dict[Section, float] = defaultdict(float)
        for each in listings:
            like = self._neighbourhood.likeness.get((each.list_id, each.section_json), {})
            for section, value in like.items():
                likeness[section] += value
        same_owner = self._owners.get(key.partition("/")[0], ())
        return {
            section: (
                cosine(vector, self._vectors[section]),
                cosine(self._headings[section], vector),
                math.sqrt(likeness[section]),
                section in same_owner,
                math.log(size),
            )
            for section, size in self._sizes.items()
        }

    def best_for(self, key: str, listings: Sequence[Listing], said: Counter[str]) -> list[Section]:
        weights = WORDS, HEADING, NEIGHBOURS, OWNER, SIZE
        scores = {
            section: sum(weight * sign for weight, sign in zip(weights, signs, strict=True))
            for section, signs in self._signs(key, listings, said).items()
        }
        return sorted(scores, key=lambda section: -scores[section])
