"""Hide a tenth of each real list's repositories, and count those that are suggested back.

python -m tests.benchmarks.suggestions FOLDER [--studied]
"""

import argparse
import math
import time
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import orjson

from crawler.audit.findings import WrittenLink
from crawler.audit.suggestions import suggest
from crawler.search.derived import refresh_storage
from crawler.search.profiles import summaries
from crawler.storage import Storage
from tests.benchmarks.corpus import add_lists, add_stars
from tests.benchmarks.entry_sample import is_held_out

TOP = 20
LINKS = """
    SELECT r.key, l.id, l.target_key, l.url, l.kind, l.title, l.description, l.section
    FROM links l JOIN repos r ON r.id = l.source_id ORDER BY r.key, l.position
"""


def build(storage):
    """A catalog without the hidden links. Returns their sections, by list and by key."""
    kept = storage.data_dir / "hidden.json"
    if not kept.exists():
        add_lists(storage)
        add_stars(storage)
        hidden, ids = defaultdict(lambda: defaultdict(list)), []
        with storage.catalog() as db:
            for name, link_id, key, _, kind, _, _, section in db.rows(LINKS):
                if key and zlib.crc32(f"{name} {key}".encode()) % 10 == 0:
                    ids.append(link_id)
                    if kind == "entry":
                        hidden[name][key].append(orjson.loads(section))
            with db.transaction():
                db.execute_in("DELETE FROM links WHERE id IN ({})", ids)
        refresh_storage(storage)
        kept.write_bytes(orjson.dumps(hidden))
    return orjson.loads(kept.read_bytes())


class Baselines:
    def __init__(self, db):
        self.db, self.links = db, defaultdict(list)
        self.carried, self.lists_of = defaultdict(set), defaultdict(set)
        self.sections = defaultdict(lambda: defaultdict(set))
        for name, _, key, url, kind, title, description, section in db.rows(LINKS):
            headings = tuple(orjson.loads(section))
            self.links[name].append(WrittenLink(url, title, headings, kind == "entry", description))
            if key:
                self.carried[name].add(key)
            if key and kind == "entry":
                self.lists_of[key].add(name)
                self.sections[name][section].add(key)
        self.popular = sorted(self.lists_of, key=lambda key: (-len(self.lists_of[key]), key))

    def most_listed(self, name):
        return [key for key in self.popular[:2000] if key not in self.carried[name]][:TOP]

    def released(self, name):
        """The first release's rule: the overlap of sections, squared, times the score."""
        ours, affinity = self.carried[name], Counter()
        shared = Counter(other for key in ours for other in self.lists_of.get(key, ()))
        others = [other for other in shared if other != name and shared[other] >= 2]
        others.sort(key=lambda other: (-shared[other] / math.sqrt(len(self.carried[other])), other))
        for other in others[:30]:
            for keys in self.sections[other].values():
                if (share := len(keys & ours) / (len(keys) + 2)) >= 0.15:
                    affinity.update(dict.fromkeys(keys - ours - {name}, share))
        kind = "list" if 2 * sum("/awesome-" in key for key in ours) > len(ours) else "project"
        rows = summaries(self.db, list(affinity))
        ranks = {
            k: affinity[k] ** 2 * row["score"] for k, row in rows.items() if row["kind"] == kind
        }
        return sorted(ranks, key=lambda key: (-ranks[key], key))[:TOP]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the catalog, which a second run reuses")
    parser.add_argument("--studied", action="store_true", help="the lists that were fitted to")
    options = parser.parse_args()
    storage = Storage(options.folder)
    hidden = {k: v for k, v in build(storage).items() if is_held_out(k) != options.studied}
    returned, offered, places, seconds = Counter(), Counter(), Counter(), []
    with storage.catalog() as db:
        baselines = Baselines(db)
        for name, wanted in hidden.items():
            started = time.process_time()
            ours = {s.repo.lower(): s for s in suggest(db, baselines.links[name], name, (), TOP)}
            seconds.append(time.process_time() - started)
            released = baselines.released(name)
            for method, keys in (
                ("most listed", baselines.most_listed(name)),
                ("first release", released),
                ("audit, as few", list(ours)[: len(released)]),
                ("audit", ours),
            ):
                offered[method] += len(keys)
                returned[method] += len(wanted.keys() & keys)
            for key in wanted.keys() & ours:
                best = [list(section) in wanted[key] for section in ours[key].sections[:3]]
                places.update(first=best[0], three=any(best))
    keys = [key for wanted in hidden.values() for key in wanted]
    elsewhere = sum(key in baselines.lists_of for key in keys)
    print(f"{len(hidden)} lists, {len(keys):,} hidden, {elsewhere} of them in another list")
    for method, count in returned.items():
        print(f"{method:14} {count:4} ({count / elsewhere:.1%}) from {offered[method]:,} offered")
    first, three = (places[each] / returned["audit"] for each in ("first", "three"))
    print(f"Of those, in the right section: {first:.0%}; in its best three: {three:.0%}")
    print(f"CPU seconds a list: {sum(seconds) / len(seconds):.2f}, and at most {max(seconds):.2f}")


if __name__ == "__main__":
    main()
