"""Short texts as weighted words."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

from crawler.search.words import words

Vector = dict[str, float]


def stems(*texts: str | None) -> set[str]:
    """A heading says "Parsers" where a description says "parser" or "parsing"."""
    return {word.removesuffix("s")[:6] for word in words(" ".join(filter(None, texts)))}


class Vocabulary:
    """Weighs a word by how few of some texts have it."""

    def __init__(self, texts: Iterable[Iterable[str]]) -> None:
        self._counts: Counter[str] = Counter()
        self._total = 0
        for text in texts:
            self._counts.update(set(text))
            self._total += 1

    def vector(self, counts: Mapping[str, float]) -> Vector:
        """Of length 1."""
        weights = {
            word: math.sqrt(count) * math.log((self._total + 2) / (self._counts[word] + 1))
            for word, count in counts.items()
        }
        length = math.hypot(*weights.values()) or 1
        return {word: weight / length for word, weight in weights.items()}


def cosine(short: Vector, long: Vector) -> float:
    return sum(short[word] * long[word] for word in short.keys() & long.keys())
