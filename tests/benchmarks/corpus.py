"""Build a catalog from the real lists in `../shared/corpus`, with no crawl.

python -m tests.benchmarks.corpus FOLDER [--no-stars] [--database-url URL]
"""

import argparse
import gzip
import json
import sys
from pathlib import Path

from crawler.extract.model import Repository
from crawler.github import build_page, read_repository, render_markdown
from crawler.search.derived import refresh_storage
from crawler.search.weights import is_named_like_a_list
from crawler.storage import Storage
from crawler.storage.database import chunked
from tests.catalog.filling import awesome, fill, repo
from tests.standin import SHARED

CORPUS = SHARED / "corpus"


def add_lists(storage):
    """The catalog that a crawl of the lists alone gives."""
    if not CORPUS.is_dir():
        sys.exit(f"This benchmark needs the shared lists in {CORPUS}.")
    with gzip.open(CORPUS / "lists.jsonl.gz") as lines:
        for chunk in chunked(enumerate(map(json.loads, lines), 1), 50):
            fill(storage, *(_read_list(number, **each) for number, each in chunk))


def _read_list(number, repo, description, readme):
    html = render_markdown(readme, repo, "main/README.md")
    read = read_repository(build_page(Repository(repo, number, description), html)).readme
    return awesome(repo, read.links, text=read.text, id=number, description=description, stars=None)


def add_stars(storage):
    """As if each listed repository were fetched, and said nothing but its stars."""
    stars = json.loads(gzip.decompress((CORPUS / "stars.json.gz").read_bytes()))
    with storage.catalog() as db:
        listed = db.rows(
            "SELECT target_key, min(target) FROM links"
            " WHERE target_key NOT IN (SELECT key FROM repos) GROUP BY target_key"
        )
    known = [(name, stars[key]) for key, name in listed if key in stars]
    for chunk in chunked(enumerate(known, 10_000), 5000):
        fill(storage, *(_starred(number, *each) for number, each in chunk))


def _starred(number, name, stars):
    return repo(name, id=number, stars=stars, is_list=is_named_like_a_list(name.lower()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stars", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--database-url", help="an empty PostgreSQL database")
    options = parser.parse_args()
    storage = Storage(options.folder, options.database_url)
    add_lists(storage)
    if options.stars:
        add_stars(storage)
    refresh_storage(storage)


if __name__ == "__main__":
    main()
