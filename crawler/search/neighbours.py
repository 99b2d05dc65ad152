"""What lists like a given one carry that it lacks."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from crawler.search.profiles import BY_NAME, BY_OLD_NAME, Listing
from crawler.search.summaries import Row, summaries
from crawler.storage.database import Database

ENTRIES = """
    SELECT source, section, target_key FROM current_links
    WHERE kind = 'entry' AND target_key IS NOT NULL AND source_key IN ({})
"""
MOST_LISTS = 30
CANDIDATES = 200
FEWEST_SHARED = 2
LEAST_AFFINITY = 0.15


def suggestions(db: Database, list_key: str, carried: Collection[str], limit: int) -> list[Row]:
    """What else stands in other lists' sections that are largely made of `carried`."""
    sections = _sections(db, _similar_lists(db, list_key, carried))
    affinity: dict[str, float] = defaultdict(float)
    carriers = defaultdict(set)
    for (source, _), keys in sorted(sections.items()):
        # The 2 keeps one shared project in a tiny section from being proof.
        share = len(keys.intersection(carried)) / (len(keys) + 2)
        if share >= LEAST_AFFINITY:
            for key in keys.difference(carried, [list_key]):
                affinity[key] += share
                carriers[key].add(source)
    of_lists = db.value("SELECT of_lists FROM list_weights WHERE key = ?", list_key)
    best = _best(db, affinity, "list" if of_lists else "project")
    return [row | {"carried_by": sorted(carriers[key])} for key, row in best.items()][:limit]


def _similar_lists(db: Database, list_key: str, carried: Collection[str]) -> list[str]:
    listings = {
        (row[0], listing.source_key): listing
        for query in (BY_NAME, BY_OLD_NAME)
        for row in db.rows_in(query, carried)
        if (listing := Listing._make(row[1:])).family and listing.source_key != list_key
    }
    shared = Counter(source for _, source in listings)
    lists = {each.source_key: each for each in listings.values()}
    closest = sorted(
        (each for key, each in lists.items() if shared[key] >= FEWEST_SHARED),
        key=lambda each: (-shared[each.source_key] / math.sqrt(each.size or 1), each.source_key),
    )
    return _one_a_family(closest)[:MOST_LISTS]


def _one_a_family(listings: list[Listing]) -> list[str]:
    firsts: dict[str | None, str] = {}
    for listing in listings:
        firsts.setdefault(listing.family, listing.source_key)
    return list(firsts.values())


def _sections(db: Database, list_keys: list[str]) -> dict[tuple[str, str], set[str]]:
    sections = defaultdict(set)
    for source, section, key in db.rows_in(ENTRIES, list_keys):
        sections[source, section].add(key)
    return sections


def _best(db: Database, closeness: Mapping[str, float], kind: str) -> dict[str, Row]:
    """By closeness first and quality second, without the archived."""
    ranks = {
        key: closeness[key] ** 2 * score
        for key, score in db.rows_in(
            "SELECT key, score FROM ranked WHERE kind = ? AND key IN ({})", closeness, kind
        )
    }
    rows = summaries(db, sorted(ranks, key=lambda key: (-ranks[key], key))[:CANDIDATES])
    return {key: row for key, row in rows.items() if not row["archived"]}
