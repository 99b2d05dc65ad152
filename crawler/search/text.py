"""Split text into words, and stem them. The index, queries and every other match use these."""

import codecs
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from Stemmer import Stemmer

# PostgreSQL refuses a word of more than 2 KB.
LONGEST_WORD = 200
_SEPARATORS = bytes(b if b > 127 or chr(b).isalnum() else 32 for b in range(256))
# Written to start with the rare character, which is what makes them quick on a README.
_SYMBOLS = (
    (b"+", re.compile(rb"\+\+(?<=[a-z]\+\+)"), b"pp "),
    (b"#", re.compile(rb"#(?<=(?<![a-z0-9])[cf]#)"), b"sharp "),
    (b".net", re.compile(rb"\.net\b(?:(?<!\w\.net)|(?<=asp\.net))"), b" dotnet "),
)
_ACCENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f\u20e3]")
# Thai, kana, Chinese and Hangul.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_COMPOUND = re.compile(r"\b([A-Za-z]++)[-.](?=([A-Za-z]+))")
# A capital that starts a word within a name. Starting with the capital makes it quick.
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z].)|(?<=[A-Z].)(?=[a-z]{2}))")


def spaced_words(text: str) -> str:
    """The words of `text` between spaces, in lower case and without accents."""
    encoded = text.encode("ascii", __name__).lower()
    for symbol, pattern, spelling in _SYMBOLS:
        if symbol in encoded:
            encoded = pattern.sub(spelling, encoded)
    return encoded.translate(_SEPARATORS).decode()


def words(text: str) -> list[str]:
    """The words of `text`, in lower case and without accents."""
    return spaced_words(text).split()


def label_words(text: str) -> list[str]:
    """The words of `text`, and its compounds joined: `node.js` is also nodejs."""
    return words(" ".join([text, *map("".join, _COMPOUND.findall(text))]))


def name_words(name: str) -> list[str]:
    """The label words of `name`, and its parts: `FastAPI` is also fast and api."""
    return label_words(name + " " + _HUMP.sub(r" \g<0>", name))


def squashed(name: str) -> str:
    """One spelling for `Next.js`, `next-js` and `nextjs`."""
    return "".join(words(name))


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    """A word's English stem, by Snowball. Words of other languages pass almost unchanged."""
    # A stemmer has state, so threads can't share one.
    return str(Stemmer("english", 0).stemWord(word[:LONGEST_WORD]))


def stemmed(words: Iterable[str]) -> str:
    """The stems of `words`, between spaces."""
    return " ".join(map(stem, words))


def is_unspaced(word: str) -> bool:
    """Whether `word` is in a script that is written without spaces."""
    return _UNSPACED.match(word) is not None


@lru_cache(maxsize=4096)
def _fold(run: str) -> bytes:
    """The words in a run of characters that are not ASCII."""
    run = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", run)))
    run = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in run.casefold())
    return _UNSPACED.sub(_pairs, run).encode()


def _pairs(run: re.Match[str]) -> str:
    """Every character and every pair of them, since there are no spaces to find words by."""
    text = run[0]
    return f" {' '.join(text[i : i + 2] for i in range(len(text) - 1))} {' '.join(text)} "


def _fold_run(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    return _fold(error.object[error.start : error.end]), error.end


# The ASCII encoder finds the runs of other characters several times faster than a pattern does.
codecs.register_error(__name__, _fold_run)
