"""Ask for alternatives to dead projects, and count those with a real successor in the first five.

python -m tests.benchmarks.corpus FOLDER
python -m tests.benchmarks.successors FOLDER [OWNER/NAME=GIT_DIR...] [--part kept_back] [--verbose]

The history of each GIT_DIR is read first. The dropped projects are from awesome-go, -python, -rust,
-php, -ruby, -docker and -neovim. The labels are model-labelled, by name, and not exhaustive.
"""

import argparse
import json
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from crawler.changes.history import CloneSource, lists_to_read, read_histories
from crawler.library.catalog import Catalog
from crawler.search.text import squashed
from crawler.storage import Storage
from tests.standin import Server
from tests.standin.git import GitServer

LABELS = json.loads(Path(__file__).with_suffix(".json").read_text())
FIRST = 5


def read_git(storage, clones):
    with TemporaryDirectory() as folder, Server() as server, storage.catalog() as db:
        served = GitServer(server, folder)
        for name, path in clones.items():
            served.link(db.value("SELECT repo FROM repos WHERE key = ?", name.lower()), path)
        source = CloneSource(server.url, nullcontext, largest_bytes=10**8, timeout=60)
        for reading in read_histories(db, lists_to_read(db, list(clones)), source, Path(folder)):
            assert not reading.error, reading


def is_successor(hit, names):
    called = (hit.title or "", (hit.repo or "").partition("/")[2])
    return not hit.archived and any(squashed(name) in names for name in called)


def measure(catalog, cases, verbose):
    answered = 0
    for dead, labels in cases.items():
        names = set(map(squashed, labels.split()))
        hits = catalog.search(f"alternative to {dead}", limit=FIRST)
        found = any(is_successor(hit, names) for hit in hits)
        answered += found
        if verbose and not found:
            print(f"  {dead}: {' '.join(hit.repo or hit.url for hit in hits)}")
    return f"{answered} of {len(cases)} ({answered / len(cases):.0%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("clones", nargs="*", metavar="OWNER/NAME=GIT_DIR")
    parser.add_argument("--part", choices=LABELS, default="tuning")
    parser.add_argument("--verbose", action="store_true", help="print each miss")
    options = parser.parse_args()
    if options.clones:
        read_git(Storage(options.folder), dict(each.split("=", 1) for each in options.clones))
    with Catalog(options.folder) as catalog:
        for kind, cases in LABELS[options.part].items():
            print(f"{kind}: {measure(catalog, cases, options.verbose)}")


if __name__ == "__main__":
    main()
