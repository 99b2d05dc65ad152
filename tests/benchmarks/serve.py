"""How long the site's pages take while eight clients ask for them without a pause.

python -m tests.benchmarks.serve FOLDER [--clients 8] [--requests 300] [--database-url URL]

If FOLDER holds no catalog, the shared corpus is built there first. No search, project or list is
asked for twice, so none comes from the site's cache. Exits 1 if a 95th percentile reaches 200 ms.
"""

import argparse
import http.client
import json
import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode

from crawler.library.catalog import Catalog
from crawler.search.derived import refresh_storage
from crawler.storage import Storage
from crawler.text.times import iso
from tests.benchmarks import corpus
from tests.harness import ROOT, environment, free_port

TARGET_MS = 200
RANKINGS = ["top", "novel", "rising"]
LANGUAGES = ["python", "rust", "go", "javascript", "ruby", "swift"]


def add_history(storage):
    """The corpus is one moment. Make up a month in which 2% of entries came and most stars grew."""
    with storage.catalog() as db:
        month_ago = iso(db.now() - 25 * 86400)
        db.execute(
            "INSERT INTO events (at, pass_id, change, is_news, key, list_id, list, repo, url,"
            " title, description, section)"
            " SELECT ?, 2, 'added', 1, l.target_key, r.id, r.repo, l.target, l.url, l.title,"
            " l.description, l.section FROM links l JOIN repos r ON r.id = l.source_id"
            " WHERE l.kind = 'entry' AND l.target IS NOT NULL AND l.id % 50 = 0",
            iso(db.now()),
        )
        db.execute("UPDATE star_history SET day = ?", iso(db.now())[:10])
        db.execute(
            "INSERT INTO star_history"
            " SELECT repo_id, ?, stars - stars * (repo_id % 7) / 100 FROM star_history",
            month_ago[:10],
        )


def pages_by_kind(storage, count, seed):
    rng = random.Random(seed)
    with Catalog(storage.data_dir, storage.database_url) as catalog:
        # People open the better-known things, which are also the slower to show.
        known = catalog.top("all", limit=5000)
        lists = [hit.repo for hit in catalog.top("list", limit=5000) if hit.fetched]
        lists = [name for name in lists if catalog.contents(name).sections]
        lists = rng.sample(lists, min(count, len(lists)))
        headings = {
            section.path[-1]
            for name in lists[:60]
            for section in catalog.contents(name).sections
            if section.path
        }
    queries = [each["query"] for each in json.loads((corpus.CORPUS / "queries.json").read_text())]
    queries += rng.sample(sorted(headings), count)
    projects, links = [x.repo for x in known if x.repo], [x.url for x in known if not x.repo]
    rankings = [f"/{rng.choice(RANKINGS)}?page={rng.randint(1, 5)}" for _ in range(count)]
    return {
        "front": ["/"] * count,
        "search": [f"/search?{urlencode({'q': query})}" for query in queries[:count]],
        "ranking": rankings,
        "filtered": [f"{path}&language={rng.choice(LANGUAGES)}" for path in rankings],
        "project": [f"/project/{name}" for name in rng.sample(projects, count)],
        "link": [f"/link?{urlencode({'url': url})}" for url in links[:count]],
        "list": [f"/list/{name}?sort={rng.choice(['listed', 'stars'])}" for name in lists],
        "changes": [f"/changes?list={name}" for name in lists],
        "feed": [f"/changes.atom?list={name}" for name in lists],
    }


@contextmanager
def serving(storage):
    port = free_port()
    command = [sys.executable, "-m", "scrapy.cmdline", "serve", "--port", str(port)]
    command += ["-s", f"DATA_DIR={storage.data_dir.absolute()}"]
    command += ["-s", f"DATABASE_URL={storage.database_url or ''}"]
    with subprocess.Popen(command, cwd=ROOT, env=environment(), stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline(), "the site did not start"
            yield port
        finally:
            server.terminate()


def milliseconds(port, paths, clients):
    def timed(path):
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            start = time.perf_counter()
            connection.request("GET", path)
            response = connection.getresponse()
            response.read()
            assert response.status == 200, (path, response.status)
            return 1000 * (time.perf_counter() - start)

    with ThreadPoolExecutor(clients) as pool:
        return list(pool.map(timed, paths))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--requests", type=int, default=300, help="of each kind of page")
    parser.add_argument("--database-url", help="a PostgreSQL database that holds the corpus")
    options = parser.parse_args()
    storage = Storage(options.folder, options.database_url)
    if not (storage.database_url or storage.catalog_path.exists()):
        corpus.add_lists(storage)
        corpus.add_facts(storage)
        add_history(storage)
        refresh_storage(storage)

    pages = pages_by_kind(storage, options.requests, seed=1)
    mixed = [(kind, path) for kind, paths in pages.items() for path in paths]
    random.Random(1).shuffle(mixed)
    warm_up = [f"/search?q=warm+up+{number}" for number in range(100)]
    times = defaultdict(list)
    # A server for each, so that the second finds nothing cached by the first.
    with serving(storage) as port:
        milliseconds(port, warm_up, options.clients)
        taken = milliseconds(port, [path for _, path in mixed], options.clients)
        for (kind, _), each in zip(mixed, taken, strict=True):
            times[kind, "mixed"].append(each)
    with serving(storage) as port:
        milliseconds(port, warm_up, options.clients)
        for kind, paths in pages.items():
            times[kind, "alone"] = milliseconds(port, paths, options.clients)

    print(f"{'ms':10}{'all kinds mixed':>20}{'one kind at a time':>20}")
    print(f"{'':10}" + f"{'median':>12}{'p95':>8}" * 2)
    p95 = {key: statistics.quantiles(each, n=20)[-1] for key, each in times.items()}
    for kind in pages:
        keys = [(kind, "mixed"), (kind, "alone")]
        print(
            f"{kind:10}"
            + "".join(f"{statistics.median(times[k]):12.0f}{p95[k]:8.0f}" for k in keys)
        )
    sys.exit(max(p95.values()) >= TARGET_MS)


if __name__ == "__main__":
    main()
