"""Parse a query into terms, each with the other ways to write it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from crawler.search.text import is_unspaced, name_words, stem, words

MAX_TERMS = 24
FILLERS = frozenset(
    words(
        "a about all an and any are as at be between by can could do does for from how i if in"
        " into is it its me my need of on or our out should so some something that the their them"
        " there these this to up us want we what when where which while who why will with would"
        " you your"
    )
)
# These say nothing of a project, unless they are all that was asked.
VAGUE = frozenset(words("app apps best good library libraries project projects tool tools"))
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
# From a shorter stem, unrelated words would be derived: "paper" from "pap".
SHORTEST_STEM = 3
_ALTERNATIVE = re.compile(
    r"(?P<wish>.*?)\b(?:(?:alternatives?|replacements?|substitutes?) (?:to|for|of)"
    r"|similar to|something like) (?P<name>.+)"
    r"|(?P<first>.+) alternatives?",
    re.IGNORECASE,
)


class Term(NamedTuple):
    """A word of a query."""

    word: str
    # The stems of the word, its synonyms and what it makes when written with a neighbour.
    forms: frozenset[str]
    # Those, and related words that the stemmer keeps apart, such as "parser" and "parsing".
    loose_forms: frozenset[str]
    # All of those before stemming.
    spellings: frozenset[str] = frozenset()


def parse(text: str) -> list[Term]:
    """The terms of a query, without its fillers."""
    typed = words(text)[: 4 * MAX_TERMS]
    kept = set(_without_fillers(typed))
    terms = {}
    for index, word in enumerate(typed):
        if word in kept:
            spellings = {word}.union(*(group for group in SYNONYMS if word in group))
            pairs = (typed[i : i + 2] for i in (index - 1, index) if i >= 0)
            spellings |= {"".join(pair) for pair in pairs if kept.issuperset(pair)}
            forms = frozenset(map(stem, spellings))
            spellings |= _related_words(word)
            loose_forms = frozenset(map(stem, spellings))
            terms[stem(word)] = Term(word, forms, loose_forms, frozenset(spellings))
    return list(terms.values())[:MAX_TERMS]


def alternative_wanted(text: str) -> tuple[str, str] | None:
    """The name and the other words in "free alternative to Postman" or "Postman alternatives"."""
    match = _ALTERNATIVE.fullmatch(text.strip())
    if not match:
        return None
    return match["name"] or match["first"], match["wish"] or ""


def terms_in(terms: Sequence[Term], text: str) -> int:
    """How many of the terms `text` has, in any of their forms."""
    stems = set(map(stem, name_words(text)))
    return sum(not term.loose_forms.isdisjoint(stems) for term in terms)


def matches(terms: Sequence[Term], text: str) -> bool:
    """Whether `text` has every term."""
    return terms_in(terms, text) == len(terms)


def subject_stems(text: str) -> set[str]:
    """The stems of those words of `text` that can say what a project is."""
    return {stem(word) for word in words(text) if word not in FILLERS and word not in VAGUE}


def _without_fillers(typed: list[str]) -> list[str]:
    paired = "".join(word for word in typed if len(word) == 2 and is_unspaced(word))
    kept = [w for w in typed if w not in FILLERS and not (is_unspaced(w) and w in set(paired))]
    return [word for word in kept if word not in VAGUE] or kept or typed


def _related_words(word: str) -> set[str]:
    root = stem(word)
    if not (root.isascii() and root.isalpha()) or len(root) < SHORTEST_STEM:
        return set()
    if root.endswith("er"):
        return {f"{root[:-2]}ing"} if len(root) - 2 > SHORTEST_STEM else set()
    return {f"{root.removesuffix('e')}er", f"{root}{root[-1]}er"}
