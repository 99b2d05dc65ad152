"""How often `search` has a right answer near the top, on the real lists, beside plain BM25.

python -m tests.benchmarks.search_quality [FOLDER] [--database-url URL] [--embed] [--misses]

FOLDER keeps the two catalogs, with and without facts, for the next run. `--embed` adds the
figures by meaning, and takes minutes. `--database-url` measures only the catalog with facts.
"""

import argparse
import json
import math
import shutil
import sqlite3
import statistics
import tempfile
from pathlib import Path

from crawler.catalog.renames import current_keys
from crawler.errors import CrawlerError
from crawler.library.catalog import Catalog
from crawler.search.derived import refresh_storage
from crawler.search.text import squashed, words
from crawler.storage import Storage
from tests.benchmarks import corpus
from tests.benchmarks.discovery import RUNS, run

HERE = Path(__file__).parent
# All are model-labelled. The ranking was never tuned on those called "new".
QUERIES = {
    "shared": corpus.CORPUS / "queries.json",
    "tuning": HERE / "search_queries_tuning.json",
    "new": HERE / "search_queries_new.json",
    "unlisted tuning": HERE / "search_queries_unlisted_tuning.json",
    "unlisted new": HERE / "search_queries_unlisted_new.json",
}
# For each name, the names of its rivals. Model-labelled; "new" was never tuned on, and was
# labelled before any result was seen. "judged" adds the real rivals among those then shown.
ALTERNATIVES = HERE / "search_alternatives.json"
TIMED = ("web", "block ads on my whole network", "pupeteer", "alternative to postman")
ENTRIES = """
    SELECT coalesce(target_key, url), source, title, description, section
    FROM current_links WHERE kind = 'entry'
    UNION ALL SELECT key, key, NULL, description, topics FROM repos
"""


class PlainBM25:
    """Any word, by FTS5's stemmer and ranking, over descriptions and what the lists say."""

    def __init__(self, storage):
        said = {}
        with storage.catalog() as db:
            for key, source, *texts in db.rows(ENTRIES):
                said.setdefault(key, []).extend(filter(None, [source.split("/")[1], *texts]))
        self._index = sqlite3.connect(":memory:")
        self._index.execute("CREATE VIRTUAL TABLE t USING fts5 (key UNINDEXED, s, tokenize=porter)")
        rows = ((key, " ".join(texts)) for key, texts in said.items())
        self._index.executemany("INSERT INTO t VALUES (?, ?)", rows)

    def __call__(self, text):
        query = " OR ".join(f'"{word}"' for word in words(text))
        rows = self._index.execute("SELECT key FROM t(?) ORDER BY rank LIMIT 10", [query])
        return [key for (key,) in rows]


def ours(catalog, by_meaning):
    def find(text):
        hits = catalog.search(text, limit=10, by_meaning=by_meaning)
        return [(hit.repo or hit.url).lower() for hit in hits]

    return find


def report(label, find, db, misses):
    cells = []
    for name, path in QUERIES.items():
        places = []
        for query in json.loads(path.read_bytes()):
            found = find(query["query"])
            relevant = {*query["relevant"], *current_keys(db, query["relevant"]).values()}
            places.append(next((n for n, key in enumerate(found, 1) if key in relevant), math.inf))
            if misses and places[-1] > 5 and "new" not in name:
                print(f"    {query['query']}: {', '.join(found[:5])}")
        in_five = statistics.mean(place <= 5 for place in places)
        cells.append(f"{name} {in_five:4.0%} {statistics.mean(1 / p for p in places):.2f}")
    print(f"{label:20}", *cells, sep="   ")


def is_rival(hit, rivals):
    names = {squashed(hit.title or ""), squashed((hit.repo or "").partition("/")[2])}
    return not names.isdisjoint(map(squashed, rivals.split()))


def report_alternatives(catalog, misses):
    """Of the alternatives that `show` gives, the share that are labelled as rivals."""
    labels = json.loads(ALTERNATIVES.read_bytes())
    judged = labels.pop("judged")
    labels["new and judged"] = {x: f"{y} {judged.get(x, '')}" for x, y in labels["new"].items()}
    for label, cases in labels.items():
        shown, in_five = [], []
        for name, rivals in cases.items():
            hits = catalog.search(f"alternative to {name}", limit=5, by_meaning=False)
            in_five.append(any(is_rival(hit, rivals) for hit in hits))
            try:
                similar = catalog.show(hits.alternative_to or name).similar
            except CrawlerError:
                similar = []
            shown.append([is_rival(hit, rivals) for hit in similar])
            if misses and "new" not in label:
                marked = (f"{'' if is_rival(x, rivals) else '?'}{x.title}" for x in similar)
                print(f"    {hits.alternative_to or name}: {', '.join(marked)}")
        rows = [each for marks in shown for each in marks]
        print(
            f"  alternatives, {label}: {sum(rows)} of {len(rows)} shown are rivals"
            f" ({statistics.mean(rows):.0%}); {sum(map(bool, shown))} of {len(shown)} show any;"
            f" a search has one in its top five for {statistics.mean(in_five):.0%}"
        )


def catalogs(folder, database_url):
    """Each is built unless it is there."""
    lists = Storage(folder / "lists")
    with_facts = Storage(folder / "facts", database_url)
    if not database_url and not lists.catalog_path.exists():
        corpus.add_lists(lists)
        refresh_storage(lists)
        shutil.copytree(lists.data_dir, with_facts.data_dir)
        corpus.add_facts(with_facts)
    with with_facts.catalog() as db:
        if not db.value("SELECT count(*) FROM repos"):
            corpus.add_lists(with_facts)
            corpus.add_facts(with_facts)
    return {"facts": with_facts} if database_url else {"lists": lists, "facts": with_facts}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--database-url", help="an empty PostgreSQL database")
    parser.add_argument("--embed", action="store_true")
    parser.add_argument("--misses", action="store_true", help="but for those of the new queries")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        storages = catalogs(options.folder or Path(scratch), options.database_url)
        print("A right answer in the top five, and MRR@10")
        for label, storage in storages.items():
            catalog = Catalog(storage.data_dir, storage.database_url, notify=print)
            with catalog, storage.catalog() as db:
                print(label, catalog.totals())
                report("  plain BM25", PlainBM25(storage), db, misses=False)
                report("  by words", ours(catalog, by_meaning=False), db, options.misses)
                report_alternatives(catalog, options.misses)
                if options.embed:
                    catalog.embed()
                    report("  by meaning", ours(catalog, by_meaning=True), db, options.misses)
        for command in ("version", *(f"search --words-only {text}" for text in TIMED)):
            median = statistics.median(run(storages["facts"], command)[0] for _ in range(RUNS))
            print(f"{median:6.2f} s  {command}")


if __name__ == "__main__":
    main()
