"""Weigh the lists: how long each is, and which other list it is a fork or copy of."""

import heapq
import zlib
from collections import Counter, defaultdict
from typing import NamedTuple

from crawler.search.sites import mark_stale
from crawler.storage.database import Database, chunked
from crawler.urls.github import is_named_like_a_list

LISTS = """
    SELECT id, key, lower(fork_of) FROM repos WHERE is_list = 1 AND gone_at IS NULL
    ORDER BY fork_of IS NOT NULL, coalesce(stars, 0) DESC, key
"""
CARRIED = (
    "SELECT source_id, target_key FROM links"
    " WHERE removed_at IS NULL AND target_key IS NOT NULL AND source_id IN ({})",
    "SELECT source_id, site FROM link_keys WHERE source_id IN ({})",
)
VOTED_FOR = (
    "SELECT target_key FROM current_links WHERE target_key IS NOT NULL AND source_id IN ({})",
    "SELECT key FROM link_keys WHERE source_id IN ({})",
)
# Fewer shared entries than this can be chance.
FEWEST_COPIED = 10
COPIED_SHARE = 0.8
SKETCH_SIZE = 16


class Weight(NamedTuple):
    """A row of `list_weights`."""

    key: str
    family: str
    size: int
    of_lists: int


def are_copies(one: set[str], other: set[str]) -> bool:
    """Whether two lists, given as the keys that they carry, are so alike as to be one opinion."""
    shorter, longer = sorted((len(one), len(other)))
    if 2 * shorter < longer:
        return False
    return len(one & other) >= max(FEWEST_COPIED, COPIED_SHARE * shorter)


def reweigh_lists(db: Database, cutoff: float) -> None:
    """Weigh all lists again, and mark stale the entries of those that changed."""
    stored = {
        list_id: Weight(*weight)
        for list_id, *weight in db.rows("SELECT id, key, family, size, of_lists FROM list_weights")
    }
    weights = _weigh(db)
    changed = [i for i in sorted(stored.keys() | weights.keys()) if stored.get(i) != weights.get(i)]
    for ids in chunked(changed, 50):
        targets = [key for query in VOTED_FOR for (key,) in db.rows_in(query, ids)]
        with db.transaction():
            db.execute_in("DELETE FROM list_weights WHERE id IN ({})", ids)
            db.execute_values(
                "INSERT INTO list_weights VALUES {}",
                [(i, *weights[i]) for i in ids if i in weights],
            )
            mark_stale(db, targets, cutoff)


def _weigh(db: Database) -> dict[int, Weight]:
    lists = db.rows(LISTS)
    carried: dict[int, set[str]] = {list_id: set() for list_id, _, _ in lists}
    for ids in chunked(carried, 50):
        for query in CARRIED:
            for list_id, target in db.rows_in(query, ids):
                carried[list_id].add(target)

    weights = {}
    families: dict[str, str] = {}
    originals = _Originals()
    # The most starred come first, so of two copies that one is the original.
    for list_id, key, fork_of in lists:
        targets = carried[list_id]
        name = families.get(fork_of) or fork_of or key
        families[key] = originals.family_of(name, targets)
        of_lists = 2 * sum(map(is_named_like_a_list, targets)) > len(targets)
        weights[list_id] = Weight(key, families[key], len(targets), int(of_lists))
    return weights


class _Originals:
    """Finds a list's original without comparing every pair: copies share their lowest hashes."""

    def __init__(self) -> None:
        self._lists: list[tuple[str, set[str]]] = []
        self._by_hash: dict[int, list[int]] = defaultdict(list)

    def family_of(self, name: str, targets: set[str]) -> str:
        """The family of an earlier list that this one copies, or else `name`."""
        sketch = heapq.nsmallest(SKETCH_SIZE, map(zlib.crc32, map(str.encode, targets)))
        shared = Counter(index for value in sketch for index in self._by_hash[value])
        for index in sorted(index for index, count in shared.items() if count > 1):
            family, others = self._lists[index]
            if are_copies(targets, others):
                return family
        for value in sketch:
            self._by_hash[value].append(len(self._lists))
        self._lists.append((name, targets))
        return name
