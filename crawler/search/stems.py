"""English stems, by Snowball. Words of other languages pass through almost unchanged."""

from collections.abc import Iterable

from Stemmer import Stemmer

MOST_REMEMBERED = 200_000
# PostgreSQL refuses a word of more than 2 KB.
LONGEST_WORD = 200


class _Stems(dict[str, str]):
    """Most words recur, and looking one up is many times quicker than stemming it."""

    def __missing__(self, word: str) -> str:
        if len(self) >= MOST_REMEMBERED:
            self.clear()
        # A stemmer has state, so threads can't share one.
        stemmed: str = Stemmer("english", 0).stemWord(word[:LONGEST_WORD])
        self[word] = stemmed
        return stemmed


stem = _Stems().__getitem__


def stemmed(words: Iterable[str]) -> str:
    """The stems of `words`, between spaces."""
    return " ".join(map(stem, words))
