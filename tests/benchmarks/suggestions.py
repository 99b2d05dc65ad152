"""Hide a tenth of each real list's repositories, and count those that are suggested back.

python -m tests.benchmarks.suggestions FOLDER [--studied]
"""

import argparse
import time
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import orjson

from crawler.audit.findings import WrittenLink
from crawler.audit.suggestions import suggest
from crawler.catalog.renames import RESOLVED_LINKS
from crawler.search.derived import refresh_storage
from crawler.storage import Storage
from tests.benchmarks.corpus import add_facts, add_lists
from tests.benchmarks.entry_sample import is_held_out

TOP = 10
LINKS = f"""
    SELECT r.key, l.id, l.current_key, l.url, l.kind, l.title, l.description, l.section
    FROM {RESOLVED_LINKS} l JOIN repos r ON r.id = l.source_id ORDER BY r.key, l.position
"""


def build(storage):
    """A catalog without the hidden links. Returns their sections, by list and by key."""
    kept = storage.data_dir / "hidden.json"
    if not kept.exists():
        add_lists(storage)
        add_facts(storage)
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


def read_lists(db):
    """Each list's links and keys, and in how many lists each key is an entry."""
    links = defaultdict(list)
    carried = defaultdict(set)
    entries = set()
    for name, _, key, url, kind, title, description, section in db.rows(LINKS):
        headings = tuple(orjson.loads(section))
        links[name].append(WrittenLink(url, title, headings, kind == "entry", description))
        carried[name].add(key)
        if key and kind == "entry":
            entries.add((key, name))
    return links, carried, Counter(key for key, _ in sorted(entries))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the catalog, which a second run reuses")
    parser.add_argument("--studied", action="store_true", help="the lists that were fitted to")
    options = parser.parse_args()
    storage = Storage(options.folder)
    hidden = {k: v for k, v in build(storage).items() if is_held_out(k) != options.studied}
    returned = Counter()
    offered = Counter()
    well_placed = 0
    with storage.catalog() as db:
        links, carried, list_counts = read_lists(db)
        popular = [key for key, _ in list_counts.most_common(2000)]
        started = time.process_time()
        for name, wanted in hidden.items():
            ours = {each.repo.lower(): each for each in suggest(db, links[name], name, (), TOP)}
            most_listed = [key for key in popular if key not in carried[name]][:TOP]
            for method, keys in (("most listed", most_listed), ("audit", ours)):
                offered[method] += len(keys)
                returned[method] += len(wanted.keys() & keys)
            well_placed += sum(list(ours[k].section) in wanted[k] for k in wanted.keys() & ours)
        seconds = (time.process_time() - started) / len(hidden)
    keys = [key for wanted in hidden.values() for key in wanted]
    elsewhere = sum(key in list_counts for key in keys)
    print(f"{len(hidden)} lists, {len(keys):,} hidden, {elsewhere} of them in another list")
    for method, count in returned.items():
        print(
            f"{method:12} {count:4} of {offered[method]:,} offered ({count / offered[method]:.1%})"
        )
    print(f"Of those, in the right section: {well_placed / returned['audit']:.0%}")
    print(f"CPU seconds a list: {seconds:.2f}")


if __name__ == "__main__":
    main()
