"""Why a result is one: the list and section that matched, and the words."""

from collections.abc import Sequence

from crawler.search.fields import subject_of
from crawler.search.profiles import Listing, read_listings
from crawler.search.query import Term
from crawler.search.stems import stem
from crawler.search.summaries import Row
from crawler.search.words import name_words, words
from crawler.storage.database import Database

MOST_LISTINGS = 20


def with_evidence(db: Database, rows: dict[str, Row], terms: Sequence[Term]) -> list[Row]:
    """Add `matched`, the entry that has the most of the terms, and `words`, their spellings."""
    listings = read_listings(db, rows)
    forms = frozenset().union(*(term.loose_forms for term in terms))

    def terms_in(listing: Listing) -> int:
        stems = set(map(stem, words(" ".join(filter(None, _parts(listing))))))
        return sum(not term.loose_forms.isdisjoint(stems) for term in terms)

    results = []
    for key, row in rows.items():
        entries = [each for each in listings.get(key, ()) if each.is_entry]
        best = next(iter(entries), None)
        if len(entries) > 1:
            best = max(entries[:MOST_LISTINGS], key=terms_in)
        shown = [row["repo"], row["title"], row["description"], *(_parts(best) if best else ())]
        spelled = name_words(" ".join(filter(None, dict.fromkeys([*shown, *row["topics"]]))))
        matched = best and {
            "list": best.source,
            "section": best.section,
            "title": best.title,
            "description": best.description,
        }
        found = sorted(word for word in set(spelled) if stem(word) in forms)
        results.append(row | {"matched": matched, "words": found})
    return results


def _parts(listing: Listing) -> tuple[str | None, ...]:
    return (listing.title, listing.description, *listing.section, subject_of(listing.source))
