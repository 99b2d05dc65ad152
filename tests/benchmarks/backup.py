"""Measures a backup of the corpus, or checks one that is taken in the middle of a crawl."""

import argparse
import gzip
import json
import os
import tempfile
import time
from pathlib import Path

from crawler.catalog.restore import restore
from crawler.storage.raw import FolderStore
from tests.benchmarks.corpus import CORPUS
from tests.harness import Project, listing
from tests.services import PostgresServer
from tests.standin import GitHub

KINDS = ("repos", "links", "outcomes")


def timed(project, *words, **settings):
    began, cpu = time.monotonic(), sum(os.times()[2:4])
    project.start(*words, **settings).wait(0, timeout=1800)
    cpu = sum(os.times()[2:4]) - cpu
    print(f"{words[0]}: {time.monotonic() - began:.1f} s, {cpu:.1f} s of CPU")


def measure(scratch, data_dir):
    project = Project(scratch)
    timed(project, "backup", "corpus.zip", DATA_DIR=data_dir)
    for path in (data_dir / "catalog.db", scratch / "corpus.zip"):
        print(f"{path.name}: {path.stat().st_size / 1e6:.1f} MB")
    timed(project, "restore", "corpus.zip")
    timed(project, "search", "static site generator")


def check_during_a_crawl(scratch, github, postgres):
    with gzip.open(CORPUS / "lists.jsonl.gz") as lines:
        lists = [json.loads(line) for line in lines]
    for each in lists:
        github.add(each["repo"], each["readme"], topics=["awesome-list"])
    github.add("corpus/awesome", listing(*(each["repo"] for each in lists)))
    project = Project(scratch / "crawl").use(github)
    crawl = project.start("crawl", "awesome_lists", seeds="corpus/awesome", DEPTH_LIMIT=1)
    github.wait_for(lambda: len(github.log) > len(lists) / 2, timeout=600)
    project.start("backup", "middle.zip", "--pages").wait(0, timeout=600)
    assert crawl.process.poll() is None, "the crawl ended first"
    crawl.kill()

    exports = []
    for url in (None, postgres.new_database()):
        copy = Project(scratch / ("postgres" if url else "sqlite"), DATABASE_URL=url)
        raw = FolderStore(copy.data / "pages", gzipped=True)
        summary = restore(project.folder / "middle.zip", copy.storage(), raw, may_replace=False)
        assert not summary.missing_pages
        exports.append({kind: copy.export(kind) for kind in KINDS})
    assert exports[0] == exports[1], "the two databases differ"
    # The crawl went on, and may since have read the rest of a long README, or a sub-page.
    with project.storage().catalog() as db:
        later_repos = set(db.rows("SELECT repo, html_sha256, fetched_at FROM repos"))
        later_links = set(db.rows("SELECT source, url FROM current_links"))
    repos = exports[0]["repos"]
    assert {(x["repo"], x["html_sha256"], x["fetched_at"]) for x in repos} < later_repos
    whole = {repo["repo"] for repo in repos if not repo["readme_truncated"]}
    links = {(x["source"], x["url"]) for x in exports[0]["links"] if x["source"] in whole}
    assert links <= later_links, list(links - later_links)[:5]
    counts = ", ".join(f"{len(records):,} {kind}" for kind, records in exports[0].items())
    print(f"Equal on both databases, and part of the crawl's: {counts}; {summary.pages} raw pages")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="as tests.benchmarks.corpus built it")
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as scratch:
        if folder:
            measure(Path(scratch), folder.resolve())
        else:
            with GitHub() as github, PostgresServer() as postgres:
                check_during_a_crawl(Path(scratch), github, postgres)


if __name__ == "__main__":
    main()
