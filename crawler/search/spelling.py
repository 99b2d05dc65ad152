"""Correct a query by the catalog's own words."""

from collections.abc import Iterable

from crawler.search import index
from crawler.search.filters import EVERYTHING
from crawler.search.index import LABELS, TEXTS
from crawler.search.query import Term, parse
from crawler.search.text import words
from crawler.storage.database import Database

SHORTEST = 4
LONGEST = 30
# From this length a word may be two slips away from the one that was meant.
LONG_WORD = 8
MOST_GUESSES = 20
# Finishing a word is a worse guess than mending one slip, and a better one than mending two.
COMPLETION_DISTANCE = 1.5
# Lists have typos too: a word this rare, and nothing's name, gives way to a far commoner one.
RARE = 3
FAR_COMMONER = 20


def learn_words(db: Database, spelled: Iterable[str]) -> None:
    new = sorted(word for word in set(spelled) if _is_correctable(word))
    db.execute_values("INSERT INTO vocabulary VALUES {} ON CONFLICT DO NOTHING", zip(new))


def corrected(db: Database, text: str) -> str | None:
    """The query with each unknown word mended or completed, or None if there is no such word."""
    mended = {term.word: word for term in parse(text) if (word := _meant(db, term))}
    if not mended:
        return None

    def mend(chunk: str) -> str:
        parts = words(chunk)
        is_sound = mended.keys().isdisjoint(parts)
        return chunk if is_sound else " ".join(mended.get(part, part) for part in parts)

    return " ".join(map(mend, text.split()))


def _is_correctable(word: str) -> bool:
    return SHORTEST <= len(word) <= LONGEST and word.isascii() and word.isalpha()


def _meant(db: Database, term: Term) -> str | None:
    if not _is_correctable(term.word):
        return None
    uses = _uses(db, term, most=RARE + 1)
    if uses > RARE or (uses and _is_a_name(db, term.word)):
        return None
    guesses = _guesses(db, term.word, is_known=bool(uses))
    counts = {word: _uses(db, parse(word)[0]) for word in guesses}
    likely = [word for word in guesses if counts[word] > uses * FAR_COMMONER]
    return min(likely, key=lambda word: (guesses[word], -counts[word], word), default=None)


def _uses(db: Database, term: Term, most: int = index.NO_LIMIT) -> int:
    uses = index.count(db, LABELS, term.forms, most)
    if uses <= RARE:
        uses += index.count(db, TEXTS, index.forms_for(db.dialect, TEXTS, term), most)
    return uses


def _is_a_name(db: Database, word: str) -> bool:
    keys = index.best_matches(db, LABELS, parse(word), EVERYTHING, RARE)
    names = db.rows_in("SELECT title FROM ranked WHERE key IN ({})", keys)
    return any(words(title or "") == [word] for (title,) in names)


def _guesses(db: Database, word: str, *, is_known: bool) -> dict[str, float]:
    """Words that might be meant, each with how far it is."""
    # Few queries come this far, so the others don't pay for the import.
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    slips = 2 if len(word) >= LONG_WORD and not is_known else 1
    completions = [] if is_known else _starting(db, word, len(word) + 1, LONGEST)[:MOST_GUESSES]
    guesses = dict.fromkeys(completions, COMPLETION_DISTANCE)
    # The first letter is seldom the wrong one, and going by it spares reading every word.
    for start in (word[0], ""):
        alike = _starting(db, start, len(word) - slips, len(word) + slips)
        near = extract(word, alike, scorer=OSA.distance, score_cutoff=slips, limit=MOST_GUESSES)
        guesses |= {each: distance for each, distance, _ in near if distance}
        if guesses or is_known:
            break
    return guesses


def _starting(db: Database, start: str, shortest: int, longest: int) -> list[str]:
    query = "SELECT word FROM vocabulary WHERE word > ? AND word < ?"
    query += " AND length(word) BETWEEN ? AND ? ORDER BY word"
    return [word for (word,) in db.rows(query, start, start + "~", shortest, longest)]
