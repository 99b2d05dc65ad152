"""Build a catalog from the real lists in `../shared/corpus`, with no crawl.

python -m tests.benchmarks.corpus FOLDER [--no-facts] [--database-url URL]
"""

import argparse
import gzip
import json
import sys
from pathlib import Path

from crawler.extract.model import Repository
from crawler.github import build_page, read_repository, render_markdown
from crawler.search.derived import refresh_storage
from crawler.storage import Storage
from crawler.storage.database import chunked
from crawler.urls.github import is_named_like_a_list
from tests.catalog.filling import awesome, fill, renamed, repo
from tests.standin import SHARED

CORPUS = SHARED / "corpus"
FIELDS = ("description", "homepage", "stars", "topics", "language", "license", "archived")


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


def add_facts(storage):
    """As if a crawl had also fetched the 132,000 repositories whose facts are known."""
    with gzip.open(CORPUS / "facts.jsonl.gz") as lines:
        known = {each["repo"].lower(): each for each in map(json.loads, lines)}
    with storage.catalog() as db:
        lists = {key for (key,) in db.rows("SELECT key FROM repos")}
        for key in lists & known.keys():
            db.execute("UPDATE repos SET stars = ? WHERE key = ?", known[key].get("stars"), key)
    others = [facts for key, facts in known.items() if key not in lists]
    for chunk in chunked(enumerate(others, 10_000), 5000):
        fill(storage, *(_fetched(number, facts) for number, facts in chunk))
    new_names = {
        old: facts["repo"]
        for facts in known.values()
        for old in facts.get("old_names", ())
        if old not in known and old not in lists
    }
    fill(storage, *(renamed(old, new) for old, new in new_names.items()))


def _fetched(number, facts):
    name = facts["repo"]
    record = {"stars": None} | {field: facts[field] for field in FIELDS if field in facts}
    for field in ("created_at", "pushed_at"):
        if facts.get(field):
            record[field] = f"{facts[field][:10]}T00:00:00Z"
    return repo(name, id=number, is_list=is_named_like_a_list(name.lower()), **record)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--facts", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--database-url", help="an empty PostgreSQL database")
    options = parser.parse_args()
    storage = Storage(options.folder, options.database_url)
    add_lists(storage)
    if options.facts:
        add_facts(storage)
    refresh_storage(storage)


if __name__ == "__main__":
    main()
