"""What multiplies a result's relevance: its score, its kind, and having the name that was typed."""

from crawler.search.filters import RANKED, Condition
from crawler.search.matching import NOT_A_DUPLICATE
from crawler.search.names import share_of_name
from crawler.search.score import star_points
from crawler.search.words import squashed, words
from crawler.storage.database import Database

STANDING = f"""
    SELECT d.key, d.kind, d.title, d.score, r.stars FROM {RANKED}
    WHERE {NOT_A_DUPLICATE} AND {{where}} AND d.key IN ({{{{}}}})
"""
SCORE_POWER = 0.85
# One word is most likely a name, and several may be a subject.
NAME_BONUS, PHRASE_NAME_BONUS = 2.0, 1.15
# A link is as often an article about a thing as the thing. A list is seldom what was asked for.
LINK_WORTH, LIST_WORTH, ASKED_LIST_WORTH = 0.75, 0.6, 1.5


def ranks(
    db: Database, fits: dict[str, float], condition: Condition, text: str
) -> dict[str, float]:
    """For the keys that meet the condition: the fit to `text`, times the standing."""
    where, params = condition
    typed, bonus = squashed(text), PHRASE_NAME_BONUS if " " in text else NAME_BONUS
    list_worth = ASKED_LIST_WORTH if "awesome" in words(text) else LIST_WORTH
    found = {}
    for key, kind, title, score, stars in db.rows_in(STANDING.format(where=where), fits, *params):
        named = share_of_name(typed, key, title) ** 3
        worth = {"list": list_worth, "link": 1 if named == 1 else LINK_WORTH}.get(kind, 1)
        # Stars count a second time, since a searcher mostly wants the answer that others use.
        quality = (1 + score + star_points(stars)) ** SCORE_POWER
        found[key] = fits[key] * quality * worth * bonus**named
    return found
