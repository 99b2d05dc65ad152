"""Read whatever a person types as terms, each with the other ways to write it."""

from typing import NamedTuple

from crawler.search.words import is_unspaced, name_words, words

MAX_TERMS = 24
FILLERS = frozenset(words("a an and as at by for from how i in is of on or that the to with"))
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
ENDINGS = ("ers", "ing", "er", "es", "ed", "e", "s")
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


def matches(terms: list[Term], text: str) -> bool:
    """Whether `text` has every term, in some form."""
    found = set(name_words(text))
    return all(not term.forms.isdisjoint(found) for term in terms)


def _without_fillers(typed: list[str]) -> list[str]:
    paired = "".join(word for word in typed if len(word) == 2 and is_unspaced(word))
    kept = [w for w in typed if w not in FILLERS and not (is_unspaced(w) and w in set(paired))]
    return [word for word in kept if word not in VAGUE] or kept or typed


def _inflections(word: str) -> set[str]:
    """Expanding the query, where others stem the text, keeps indexing quick and words exact."""
    if not (word.isascii() and word.isalpha()) or len(word) < 3:
        return set()
    if word.endswith(("y", "ies")):
        stem = word[:-1] if word.endswith("y") else word[:-3]
        return {f"{stem}y", f"{stem}ys", f"{stem}ies", word.removesuffix("s")}
    singular = word.removesuffix("s") if len(word) > 3 else word
    stem = next((word.removesuffix(end) for end in ENDINGS if word.endswith(end)), word)
    if len(stem) < SHORTEST_STEM:
        # log, logs, logger, logging
        return {singular, f"{singular}s"} | {singular + singular[-1] + e for e in ("er", "ing")}
    forms = {singular, f"{singular}s", stem, *(stem + end for end in ENDINGS)}
    if stem[-1] == stem[-2] and stem[-1] not in "ls":
        forms |= {stem[:-1], f"{stem[:-1]}s"}
    return forms
