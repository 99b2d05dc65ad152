"""Read whatever a person types as terms, each with the other ways to write it."""

from typing import NamedTuple

from crawler.catalog.discovery.words import is_unspaced, words

MAX_TERMS = 24
FILLERS = frozenset(words("a an and as at by for from how i in is of on or that the to with"))
SYNONYMS = (
    {"js", "javascript"},
    {"ts", "typescript"},
    {"go", "golang"},
    {"node", "nodejs"},
    {"postgres", "postgresql"},
    {"k8s", "kubernetes"},
    {"db", "database", "databases"},
    {"cli", "commandline"},
    {"mac", "macos", "osx"},
    {"auth", "authentication"},
    {"config", "configuration"},
)
ENDINGS = ("ers", "ing", "ies", "er", "es", "ed", "e", "s", "y")
# A shorter stem has too many strangers among its forms: "car" for "caring".
SHORTEST_STEM = 4


class Term(NamedTuple):
    word: str
    # The word, its synonyms and what it makes when written together with a neighbour.
    spellings: frozenset[str]
    # These and their inflections.
    forms: frozenset[str]


def parse(text: str) -> list[Term]:
    typed = _without_fillers(words(text))[:MAX_TERMS]
    terms = {}
    for index, word in enumerate(typed):
        spellings = {word}.union(*(group for group in SYNONYMS if word in group))
        spellings |= {"".join(typed[i : i + 2]) for i in (index - 1, index) if i >= 0}
        terms[word] = Term(word, frozenset(spellings), frozenset(spellings | _inflections(word)))
    return list(terms.values())


def _without_fillers(typed: list[str]) -> list[str]:
    paired = "".join(word for word in typed if len(word) == 2 and is_unspaced(word))
    kept = [w for w in typed if w not in FILLERS and not (is_unspaced(w) and w in set(paired))]
    return kept or typed


def _inflections(word: str) -> set[str]:
    """Expanding the query, where others stem the text, keeps indexing quick and words exact."""
    if not (word.isascii() and word.isalpha()) or len(word) < 3:
        return set()
    stem = next((word.removesuffix(end) for end in ENDINGS if word.endswith(end)), word)
    plurals = {f"{word}s", word.removesuffix("s") if len(word) > 3 else word}
    if len(stem) < SHORTEST_STEM:
        stem = word.removesuffix("s") if len(word) > 3 else word
        return plurals | {f"{stem}{stem[-1]}{end}" for end in ("er", "ing")}
    stems = {stem, stem[:-1] if stem[-1] == stem[-2] and stem[-1] not in "ls" else stem}
    endings = ("y", "ies", "ying") if word.endswith(("y", "ies")) else ("", "e", "s", "es")
    forms = {stem + end for end in (*endings, "ed", "er", "ers", "ing")}
    return plurals | forms | {each + end for each in stems - {stem} for end in ("", "s")}
