"""Read whatever a person types as terms, each with the other ways to write it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from crawler.search.stems import stem
from crawler.search.words import is_unspaced, name_words, words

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
# A shorter stem has too many strangers among its kin: "pap" for "paper".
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
    # These and its kin, which a stemmer keeps apart: "parser" for "parsing", and the reverse.
    loose_forms: frozenset[str]
    # All of those before stemming.
    spellings: frozenset[str] = frozenset()


def parse(text: str) -> list[Term]:
    typed = words(text)[: 4 * MAX_TERMS]
    kept = set(_without_fillers(typed))
    terms = {}
    for index, word in enumerate(typed):
        if word in kept:
            spellings = {word}.union(*(group for group in SYNONYMS if word in group))
            pairs = (typed[i : i + 2] for i in (index - 1, index) if i >= 0)
            spellings |= {"".join(pair) for pair in pairs if kept.issuperset(pair)}
            forms = frozenset(map(stem, spellings))
            spellings |= _kin(word)
            loose_forms = frozenset(map(stem, spellings))
            terms[stem(word)] = Term(word, forms, loose_forms, frozenset(spellings))
    return list(terms.values())[:MAX_TERMS]


def alternative_wanted(text: str) -> tuple[str, str] | None:
    """For "free alternative to Postman" or "Postman alternatives": the name, and other words."""
    match = _ALTERNATIVE.fullmatch(text.strip())
    return (match["name"] or match["first"], match["wish"] or "") if match else None


def matches(terms: Sequence[Term], text: str) -> bool:
    """Whether `text` has every term, in some form."""
    found = set(map(stem, name_words(text)))
    return all(not term.loose_forms.isdisjoint(found) for term in terms)


def _without_fillers(typed: list[str]) -> list[str]:
    paired = "".join(word for word in typed if len(word) == 2 and is_unspaced(word))
    kept = [w for w in typed if w not in FILLERS and not (is_unspaced(w) and w in set(paired))]
    return [word for word in kept if word not in VAGUE] or kept or typed


def _kin(word: str) -> set[str]:
    root = stem(word)
    if not (root.isascii() and root.isalpha()) or len(root) < SHORTEST_STEM:
        return set()
    if root.endswith("er"):
        return {f"{root[:-2]}ing"} if len(root) - 2 > SHORTEST_STEM else set()
    return {f"{root.removesuffix('e')}er", f"{root}{root[-1]}er"}
