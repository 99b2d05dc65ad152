"""Correct a query by the catalog's own words."""

from collections.abc import Iterable
from typing import NamedTuple

from crawler.search import index
from crawler.search.index import LABELS, TEXTS
from crawler.search.names import names_of
from crawler.search.query import Term, parse
from crawler.search.text import words
from crawler.storage.database import Database

SHORTEST = 4
LONGEST = 30
# From this length a word may have two slips, or three if its start is right.
LONG_WORD = 8
START_LETTERS = 5
MOST_GUESSES = 20
# Lists have slips too, so a word that so few things have may still be one.
RARE = 3
# Each slip makes a word this many times less likely to be the one that was meant.
SLIP_ODDS = 20
# Finishing a word is a worse guess than mending one slip, and a better one than mending two.
COMPLETION_SLIPS = 1.5
# People search for names more often than lists write them: a name counts as this ^ its score uses.
NAME_ODDS = 3


class Reading(NamedTuple):
    """How a query is read."""

    # The query with its slips mended, or None if it seems to have none.
    corrected: str | None = None
    # The next likeliest query, which may be the one that was typed.
    other: str | None = None


def learn_words(db: Database, spelled: Iterable[str]) -> None:
    """Add words to those that a query can be corrected to."""
    new = sorted(word for word in set(spelled) if _is_correctable(word))
    db.execute_values("INSERT INTO vocabulary VALUES {} ON CONFLICT DO NOTHING", zip(new))


def read_query(db: Database, text: str) -> Reading:
    """Mend or complete each word of a query that the catalog has seldom or never."""
    best = {}
    second: dict[str, str] = {}
    for term in parse(text):
        spellings = _spellings(db, term)
        if spellings and spellings[0] != term.word:
            best[term.word] = spellings[0]
        if len(spellings) > 1 and not second:
            second[term.word] = spellings[1]
    return Reading(
        corrected=_respelled(text, best) if best else None,
        other=_respelled(text, best | second) if second else None,
    )


def _is_correctable(word: str) -> bool:
    return SHORTEST <= len(word) <= LONGEST and word.isascii() and word.isalpha()


def _respelled(text: str, spellings: dict[str, str]) -> str:
    chunks = []
    for chunk in text.split():
        mended = [spellings.get(word, word) for word in words(chunk)]
        chunks.append(chunk if mended == words(chunk) else " ".join(mended))
    return " ".join(chunks)


def _spellings(db: Database, term: Term) -> list[str]:
    """The one or two words that a term may stand for, likeliest first. Empty if it is common."""
    if not _is_correctable(term.word):
        return []
    uses = _uses(db, term, most=RARE + 1)
    if uses > RARE:
        return []
    slips = _guesses(db, term.word, is_known=bool(uses))
    things = reversed(index.things_named(db, [term.word, *slips]))
    named = {name: each.score for each in things for name in names_of(each.key, each.title)}
    odds = {}
    for word, count in slips.items():
        as_name = NAME_ODDS ** named[word] if word in named else 0
        # Only a name may be further away.
        as_word = _uses(db, parse(word)[0]) if count <= (1 if uses else 2) else 0
        odds[word] = (as_name + as_word) / SLIP_ODDS ** min(count, 2)
    guesses = sorted((word for word in odds if odds[word]), key=lambda word: (-odds[word], word))
    if not uses:
        # A rare word is no second reading: it is most likely someone else's slip.
        return guesses[:1] + [word for word in guesses[1:2] if odds[word] * SLIP_ODDS > RARE]
    if guesses and odds[guesses[0]] > uses:
        return [term.word, guesses[0]] if term.word in named else [guesses[0], term.word]
    return [term.word]


def _uses(db: Database, term: Term, most: int = index.NO_LIMIT) -> int:
    uses = index.count(db, LABELS, term.forms, most)
    if uses <= RARE:
        uses += index.count(db, TEXTS, index.forms_for(db.dialect, TEXTS, term), most)
    return uses


def _guesses(db: Database, word: str, *, is_known: bool) -> dict[str, float]:
    """Words that might be meant, each with how many slips away it is."""
    is_long = len(word) >= LONG_WORD
    most = 2 if is_long else 1
    # The first letter is seldom the wrong one, and going by it spares reading every word.
    guesses = _near(db, word, start=word[0], slips=most)
    if not is_known:
        completions = _starting(db, word, len(word) + 1, LONGEST)[:MOST_GUESSES]
        guesses = dict.fromkeys(completions, COMPLETION_SLIPS) | guesses
        guesses = guesses or _near(db, word, start="", slips=most)
    if is_long:
        guesses = _near(db, word, start=word[:START_LETTERS], slips=3) | guesses
    return guesses


def _near(db: Database, word: str, start: str, slips: int) -> dict[str, float]:
    """The other words that have this start and are at most so many slips away."""
    # Few queries come this far, so the others don't pay for the import.
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    alike = _starting(db, start, len(word) - slips, len(word) + slips)
    near = extract(word, alike, scorer=OSA.distance, score_cutoff=slips, limit=MOST_GUESSES)
    return {each: distance for each, distance, _ in near if distance}


def _starting(db: Database, start: str, shortest: int, longest: int) -> list[str]:
    query = "SELECT word FROM vocabulary WHERE word > ? AND word < ?"
    query += " AND length(word) BETWEEN ? AND ? ORDER BY word"
    return [word for (word,) in db.rows(query, start, start + "~", shortest, longest)]
