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

from crawler.library.catalog import Catalog
from crawler.search.derived import refresh_storage
from crawler.search.text import squashed, words
from crawler.storage import Storage
from tests.benchmarks import corpus
from tests.benchmarks.discovery import RUNS, run

HERE = Path(__file__).parent
# All are model-labelled. The ranking was tuned on the first two, and never on the last.
QUERIES = {
    "shared": corpus.CORPUS / "queries.json",
    "tuning": HERE / "search_queries_tuning.json",
    "new": HERE / "search_queries_new.json",
}
# For each name, the names of its rivals. Model-labelled; "new" was never tuned on.
ALTERNATIVES = HERE / "search_alternatives.json"
TIMED = ("web", "block ads on my whole network", "pupeteer", "alternative to postman")
ENTRIES = """
    SELECT coalesce(target_key, url), source, title, description, section
    FROM current_links WHERE kind = 'entry'
"""


class PlainBM25:
    """Any word, by FTS5's stemmer and ranking, over all that the lists say of each target."""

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


def place_of_answer(found, query):
    return next((n for n, key in enumerate(found, 1) if key in query["relevant"]), math.inf)


def report(label, find, misses):
    cells = []
    for name, path in QUERIES.items():
        places = []
        for query in json.loads(path.read_bytes()):
            found = find(query["query"])
            places.append(place_of_answer(found, query))
            if misses and places[-1] > 5 and name != "new":
                print(f"    {query['query']}: {', '.join(found[:5])}")
        in_five = statistics.mean(place <= 5 for place in places)
        cells.append(f"{name} {in_five:4.0%} {statistics.mean(1 / p for p in places):.2f}")
    print(f"{label:24}", *cells, sep="   ")


def rivals_in_five(catalog, name, rivals):
    """Each counts once, by its repository's name or its title."""
    hits = catalog.search(f"alternative to {name}", limit=5, by_meaning=False)
    names = [{squashed(x.title or ""), squashed((x.repo or "").partition("/")[2])} for x in hits]
    wanted = set(map(squashed, rivals.split()))
    return len({min(found) for each in names if (found := each & wanted)})


def report_alternatives(catalog):
    cells = []
    for label, cases in json.loads(ALTERNATIVES.read_bytes()).items():
        counts = [rivals_in_five(catalog, name, rivals) for name, rivals in cases.items()]
        cells.append(
            f"{label} {statistics.mean(map(bool, counts)):4.0%} {statistics.mean(counts):.2f}"
        )
    print(f"{'  alternatives':24}", *cells, "(a rival in the top five, and how many)", sep="   ")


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
        report("plain BM25", PlainBM25(storages["facts"]), misses=False)
        for label, storage in storages.items():
            with Catalog(storage.data_dir, storage.database_url, notify=print) as catalog:
                print(catalog.totals())
                report(f"by words, {label}", ours(catalog, by_meaning=False), options.misses)
                report_alternatives(catalog)
                if options.embed:
                    catalog.embed()
                    report(f"by meaning, {label}", ours(catalog, by_meaning=True), options.misses)
        for command in ("version", *(f"search --words-only {text}" for text in TIMED)):
            median = statistics.median(run(storages["facts"], command)[0] for _ in range(RUNS))
            print(f"{median:6.2f} s  {command}")


if __name__ == "__main__":
    main()
