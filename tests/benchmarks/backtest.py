"""Rank small projects as the lists stood on a past day, and count those that doubled their stars.

python -m tests.benchmarks.backtest [--year 2024]

Each day's listings are written to a catalog, and `top --novel` is asked. Its constants were
fitted on 2023.
"""

import argparse
import gzip
import json
import random
import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from crawler.library.catalog import Catalog
from crawler.storage import Storage
from tests.catalog.filling import awesome, fill, repo
from tests.standin import SHARED

BACKTEST = SHARED / "corpus" / "backtest.jsonl.gz"
PICKS = (100, 500)


def write_catalog(storage, rows):
    lists = defaultdict(dict)
    for row in rows:
        for listing in row["listings"]:
            lists[listing["list"]][row["repo"]] = listing["listed_at"]
    projects = [row for row in rows if row["repo"] not in lists]
    fill(storage, *(repo(row["repo"], id=i, stars=row["stars"]) for i, row in enumerate(projects)))
    fill(storage, *(awesome(name, entries) for name, entries in lists.items()))
    with storage.catalog() as db, db.transaction():
        for link_id, source, target in db.rows("SELECT id, source, target FROM current_links"):
            day = lists[source].get(target)
            db.execute("UPDATE links SET listed_at = ? WHERE id = ?", day, link_id)


def rivals(rows):
    """Order the rows in simple ways. Ties are broken at random."""
    rows = random.Random(1).sample(rows, len(rows))
    measures = {
        "Most stars": lambda row: row["stars"],
        "Most lists": lambda row: len(row["listings"]),
        "Latest listing": lambda row: max(each["listed_at"] or "" for each in row["listings"]),
    }
    return {name: sorted(rows, key=measure, reverse=True) for name, measure in measures.items()}


def measure(rows):
    by_name = {row["repo"]: row for row in rows}
    with TemporaryDirectory() as folder:
        write_catalog(Storage(Path(folder)), rows)
        with Catalog(folder, notify=lambda _: None) as catalog:
            novel = [by_name[hit.repo] for hit in catalog.novel(limit=max(PICKS))]
            top = [by_name[hit.repo] for hit in catalog.top(limit=max(PICKS))]
    doubled = sum(row["doubled"] for row in rows)
    print(f"{rows[0]['day']}: {len(rows):,} projects. Random: {doubled / len(rows):.1%}")
    for name, ranking in (rivals(rows) | {"top": top, "top --novel": novel}).items():
        shares = (f"{sum(row['doubled'] for row in ranking[:n]) / n:.1%} of {n}" for n in PICKS)
        print(f"  {name}: {', '.join(shares)}")
    shared = sum(row in top[:100] for row in novel[:100])
    lists = Counter(each["list"] for row in novel[:100] for each in row["listings"])
    print(
        f"  Of the first 100, {shared} are in top's, and at most {max(lists.values())} on one list"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--year", default="")
    options = parser.parse_args()
    if not BACKTEST.exists():
        sys.exit(f"This benchmark needs {BACKTEST}.")
    by_day = defaultdict(list)
    with gzip.open(BACKTEST) as lines:
        for row in map(json.loads, lines):
            by_day[row["day"]].append(row)
    for day, rows in sorted(by_day.items()):
        if day.startswith(options.year):
            measure(rows)


if __name__ == "__main__":
    main()
