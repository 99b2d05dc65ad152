"""The lists that overlap a list, and how closely each of their sections does."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from crawler.audit.suggestions.listings import Listing, sections_of
from crawler.storage.database import Database

MOST_LISTS = 60
FEWEST_SHARED = 2
# Two lists that have this much of each other are one opinion.
COPIED_SHARE, FEWEST_COPIED = 0.8, 10
Section = tuple[str, ...]


class Neighbourhood:
    """`ours` has the sections of our list that each key stands in."""

    def __init__(
        self, db: Database, ours: Mapping[str, Collection[Section]], elsewhere: Iterable[Listing]
    ) -> None:
        shared = Counter(list_id for _, list_id in {(each.key, each.list_id) for each in elsewhere})
        closest = sorted(shared, key=lambda list_id: (-shared[list_id], list_id))[:MOST_LISTS]
        lists = sections_of(db, closest)
        sizes = Counter(section for sections in ours.values() for section in sections)
        # For each key that is not ours: the sum, over its lists, of the share of the list that
        # is ours, and of the share of its section that is.
        self.list_share: dict[str, float] = defaultdict(float)
        self.section_share: dict[str, float] = defaultdict(float)
        # Those that stand beside one of ours, in a list that shares more than that one.
        self.vouched: set[str] = set()
        # How much each of their sections is like each of ours.
        self.likeness: dict[tuple[int, str], dict[Section, float]] = {}
        counted: list[set[str]] = []
        for list_id in closest:
            keys = set().union(*lists[list_id].values())
            if any(_are_copies(keys, other) for other in counted):
                continue
            counted.append(keys)
            # What is added below a count keeps one shared project from being proof.
            list_share = shared[list_id] / (len(keys) + 10)
            best: dict[str, float] = {}
            for name, members in lists[list_id].items():
                common = members & ours.keys()
                if common and shared[list_id] >= FEWEST_SHARED:
                    self.vouched |= members - common
                share = (len(common) + 3 * list_share) / (len(members) + 3)
                best |= {key: max(share, best.get(key, 0)) for key in members - common}
                together = Counter(section for key in common for section in ours[key])
                self.likeness[list_id, name] = {
                    section: count / math.sqrt(len(members) * sizes[section])
                    for section, count in together.items()
                }
            for key, share in best.items():
                self.list_share[key] += list_share
                self.section_share[key] += share


def _are_copies(one: set[str], other: set[str]) -> bool:
    return len(one & other) >= max(FEWEST_COPIED, COPIED_SHARE * max(len(one), len(other)))
