"""Write a catalog's lists and repositories twice, with known edits, and ask what changed.

python -m tests.benchmarks.corpus FOLDER
python -m tests.benchmarks.changes FOLDER [--database-url URL]
"""

import argparse
import json
import random
import re
import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from crawler.catalog.batch import Batch
from crawler.catalog.entries import by_address
from crawler.catalog.passes import mark_finished
from crawler.catalog.writer import CatalogWriter
from crawler.changes import Selection, read_changes, read_changes_page
from crawler.extract.model import Link
from crawler.search.derived import refresh
from crawler.search.filters import Filters
from crawler.search.top import rising
from crawler.storage import Storage
from crawler.storage.database import chunked
from crawler.text.times import iso
from tests.catalog.filling import awesome, repo

# About what one answer of the API brings.
RESULTS_A_COMMIT = 50


def read_corpus(folder):
    links = defaultdict(list)
    with closing(sqlite3.connect(f"file:{folder}/catalog.db?mode=ro", uri=True)) as db:
        for source, *link, section in db.execute(
            "SELECT r.repo, target, l.url, kind, title, l.description, section"
            " FROM links l JOIN repos r ON r.id = l.source_id ORDER BY l.id"
        ):
            links[source].append(Link(*link, tuple(json.loads(section))))
        stars = db.execute("SELECT repo, stars FROM repos WHERE is_list = 0").fetchall()
    # A crawl meets repositories in no order of name, which is what makes its indexes costly.
    random.Random(1).shuffle(stars)
    return links, dict(stars)


def edited(links, chance):
    """Leave out one link in a hundred, and move one in twenty to another section."""
    kept = [link for link in links if chance.random() >= 0.01]
    return [link._replace(section=("Moved",)) if chance.random() < 0.05 else link for link in kept]


def bytes_written():
    return int(re.search(r"wchar: (\d+)", Path("/proc/self/io").read_text())[1])


@contextmanager
def measured(label):
    cpu, written = time.process_time(), bytes_written()
    yield
    megabytes = (bytes_written() - written) / 1e6
    print(f"{label}: {time.process_time() - cpu:.2f} s of CPU, {megabytes:,.0f} MB written")


def write_pass(db, pass_id, lists, stars, fetched_at):
    writer = CatalogWriter(db, None, "benchmark", pass_id)
    results = [awesome(name, links, fetched_at=fetched_at) for name, links in lists.items()]
    results += [
        repo(name, stars=n, fetched_at=fetched_at, id=i)
        for i, (name, n) in enumerate(stars.items())
    ]
    with measured(f"Pass {pass_id}"):
        for chunk in chunked(results, RESULTS_A_COMMIT):
            writer.write(chunk)
        with db.transaction():
            mark_finished(Batch(db, pass_id, db.now()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--database-url", help="an empty PostgreSQL database")
    options = parser.parse_args()
    (links, stars), chance = read_corpus(options.folder), random.Random(1)
    before, after = ({name: edited(links[name], chance) for name in links} for _ in range(2))
    expected = Counter()
    for name in links:
        old, new = (by_address(version[name], name).keys() for version in (before, after))
        expected.update(added=len(new - old), removed=len(old - new))
    more_stars = {name: n + chance.randrange(20) for name, n in stars.items()}
    with (
        TemporaryDirectory() as folder,
        Storage(Path(folder), options.database_url).catalog() as db,
    ):
        write_pass(db, 1, before, stars, fetched_at=iso(time.time() - 7 * 86400))
        write_pass(db, 2, after, more_stars, fetched_at=iso(time.time()))
        with measured("All changes"):
            told = Counter(record.change.value for record in read_changes(db, Selection()))
        print(f"Edited: {dict(expected)}. Told: {dict(told)}.")
        with measured("The newest 50"):
            read_changes_page(db, Selection(), limit=50)
        longest = max(links, key=lambda name: len(links[name]))
        with measured("One list's"):
            list(read_changes(db, Selection(filters=Filters(on_list=longest))))
        refresh(db)
        with measured("By a word"):
            list(read_changes(db, Selection("parser")))
        with measured("Rising"):
            rising(db, "project", Filters(), 20)


if __name__ == "__main__":
    main()
