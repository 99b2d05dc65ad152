"""Crawls the real READMEs to depth 2 by both sources, and compares the two."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.harness import Project
from tests.standin import SHARED, GitHub

FAST = {"CONCURRENT_REQUESTS_PER_DOMAIN": 8, "PAGE_PROCESSOR_WORKERS": None}


def crawl(folder, github, **arguments):
    project = Project(folder).use(github)
    github.log.clear()
    github.api.log.clear()
    project.start("crawl", "awesome_lists", **FAST, **arguments).wait(0, timeout=1800)
    return project


def compare(scratch, github, label, seeds):
    by_pages = crawl(scratch / f"{label}, pages", github, seeds=seeds)
    asked, repos = Counter(path.lower() for path in github.paths()), by_pages.export("repos")
    outcomes = Counter(each["outcome"] for each in by_pages.export("outcomes"))
    print(f"{label}: {len(repos):,} repositories, {dict(outcomes)}")
    print(f"  pages: {asked.total():,} requests, {asked.total() - len(asked)} repeated")
    by_api = crawl(scratch / f"{label}, api", github, seeds=seeds, source="api")
    requests, fetched = len(github.api.log), len(by_api.export("repos"))
    print(f"  api: {fetched:,} in {requests} requests, {fetched / requests:.1f} a request")
    ours, theirs = (
        {str(link) for link in p.snapshot("links")["links"]} for p in (by_pages, by_api)
    )
    print(f"  links: {len(ours):,} by pages, {len(theirs):,} by api, {len(ours ^ theirs)} differ")
    for link in sorted(ours ^ theirs)[:6]:
        print("   ", "pages" if link in ours else "api", link[:400])


def main():
    if not SHARED.is_dir():
        sys.exit(f"This benchmark needs the READMEs in {SHARED}.")
    with GitHub(made_up=True) as github, tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        real = github.add_shared()
        compare(scratch, github, "From sindresorhus/awesome", None)
        compare(scratch, github, "From every real README", ",".join(repo.name for repo in real))


if __name__ == "__main__":
    main()
