"""Mark the words of a result that matched the search."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from markupsafe import Markup, escape

from crawler.search.text import is_unspaced, name_words, squashed
from crawler.text import clean

_WORD = re.compile(r"(?i:\.net\b)|[^\W_]+(?:\+\+|#)?")
_PLAIN_WORD = re.compile("[A-Za-z][a-z]*")
_COMPOUND = re.compile(rf"(?:{_WORD.pattern})(?:[-.](?:{_WORD.pattern}))*")


def marked(text: str | None, words: Collection[str]) -> Markup:
    """`text`, escaped. `words` are spelled as the index spells them."""
    text, parts, done = clean(text or ""), [], 0
    for start, end in _spans(text, words) if words else ():
        parts.append(f"{escape(text[done:start])}<mark>{escape(text[start:end])}</mark>")
        done = end
    rest = escape(text[done:])
    return Markup("".join([*parts, rest])) if parts else rest


def _spans(text: str, words: Collection[str]) -> Iterator[tuple[int, int]]:
    for compound in _COMPOUND.finditer(text):
        if _spellings(compound[0]).isdisjoint(words):
            continue
        if _PLAIN_WORD.fullmatch(compound[0]) or squashed(compound[0]) in words:
            yield compound.span()
            continue
        unspaced = "|".join(
            sorted(map(re.escape, filter(is_unspaced, words)), key=len, reverse=True)
        )
        for word in _WORD.finditer(text, *compound.span()):
            # Chinese has no spaces, so what looks like one word may be a whole sentence.
            if unspaced and (within := list(re.compile(unspaced).finditer(text, *word.span()))):
                yield from (each.span() for each in within)
            elif not _spellings(word[0]).isdisjoint(words):
                yield word.span()


@lru_cache(maxsize=50_000)
def _spellings(word: str) -> frozenset[str]:
    if _PLAIN_WORD.fullmatch(word):
        return frozenset([word.lower()])
    return frozenset([*name_words(word), squashed(word)])
