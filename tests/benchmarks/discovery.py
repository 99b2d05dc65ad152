"""Time the reading commands, whole, on a made-up catalog of 100,000 repositories.

python -m tests.benchmarks.discovery [--repos N] [--data-dir FOLDER] [--database-url URL]

A folder that already holds the catalog is used as it is.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from crawler.search.derived import refresh
from crawler.storage import Storage
from crawler.storage.database import chunked
from tests.catalog.filling import awesome, entry, fill, repo
from tests.harness import environment

LINKS_PER_REPO = 3
REPOS_PER_LIST = 100
RUNS = 5
COMMON_WORDS = ["web", "fast", "data", "server", "client", "parser", "framework", "crawler"]
TIMED = (
    "search web",
    "search fast web crawler",
    "search parser --language go --min-stars 100",
    "top",
    "top --novel",
    "top --lists",
    "top --language rust",
    "show owner0/project0",
    "audit curator0/awesome-0",
)
EXPORTS = ("repos -o {}.jsonl", "links -o {}.csv", "links -o {}.parquet", "graph -o {}.graphml")


class World:
    """Words and links follow Zipf's law, so the first of each is the worst case."""

    def __init__(self, repos):
        self.repos = repos
        self.random = random.Random(1)
        letters = "eeeaaiioottnnssrrlldcumpfghbvkwy"
        made_up = ("".join(self.random.choices(letters, k=3 + n % 7)) for n in range(50_000))
        self.vocabulary = [*COMMON_WORDS, *made_up]
        self.word_weights = list(accumulate(1 / n for n in range(1, len(self.vocabulary) + 1)))
        self.fame = list(accumulate(n**-0.7 for n in range(1, repos + 1)))
        self.corpus = self.words(500_000)

    def words(self, count):
        return " ".join(
            self.random.choices(self.vocabulary, cum_weights=self.word_weights, k=count)
        )

    def project(self, number, text_chars):
        start = self.random.randrange(len(self.corpus) - text_chars)
        return repo(
            project_name(number),
            id=number + 1,
            text=self.corpus[start : start + text_chars],
            description=self.words(10),
            topics=self.words(3).split(),
            stars=int(10 ** self.random.uniform(0, 5)),
            language=self.random.choice(["Go", "Rust", "Python", "C", None]),
            archived=self.random.random() < 0.05,
        )

    def awesome_list(self, number):
        """It has its own share of the projects, and then some of the famous."""
        chosen = set(range(number * REPOS_PER_LIST, (number + 1) * REPOS_PER_LIST))
        while len(chosen) < REPOS_PER_LIST * LINKS_PER_REPO:
            chosen.update(self.random.choices(range(self.repos), cum_weights=self.fame))
        sections = [self.words(2) for _ in range(15)]
        links = [
            entry(project_name(n), self.words(10), section=[self.random.choice(sections)])
            for n in sorted(chosen)
        ]
        return awesome(f"curator{number}/awesome-{number}", links, id=10**9 + number)


def project_name(number):
    return f"owner{number // 3}/project{number}"


def timed_refresh(storage, label):
    with storage.catalog() as db:
        started = time.perf_counter()
        refresh(db)
        print(f"{time.perf_counter() - started:6.2f} s  refresh, {label}")


def run(storage, command):
    """The seconds that a whole command takes, and its peak memory in MB."""
    settings = [f"DATA_DIR={storage.data_dir}", f"DATABASE_URL={storage.database_url or ''}"]
    # A child's own figure for its peak starts from its parent's size, so a small one runs it.
    measure = (
        "import resource, subprocess, sys, time; started = time.perf_counter();"
        "done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE);"
        "assert done.stdout or done.returncode == 0;"
        "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)[2])"
    )
    scrapy = [sys.executable, "-m", "scrapy", *command.split(), *(f"--set={s}" for s in settings)]
    output = subprocess.check_output([sys.executable, "-c", measure, *scrapy], env=environment())
    seconds, peak = output.split()
    return float(seconds), int(peak) / 1024


def build(storage, world):
    for numbers in chunked(range(world.repos), 2000):
        fill(storage, *(world.project(number, 4000) for number in numbers))
    for numbers in chunked(range(world.repos // REPOS_PER_LIST), 50):
        fill(storage, *map(world.awesome_list, numbers))
    timed_refresh(storage, "everything")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repos", type=int, default=100_000)
    parser.add_argument("--data-dir", type=Path)
    parser.add_argument("--database-url", help="an empty PostgreSQL database")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        world = World(options.repos)
        small = Storage(Path(folder, "small"))
        fill(small, *(world.project(number, 8000) for number in range(2000)))
        timed_refresh(small, "2,000 new repositories of 8,000 characters, on SQLite")

        storage = Storage(options.data_dir or Path(folder), options.database_url)
        with storage.catalog() as db:
            if not db.value("SELECT count(*) FROM repos"):
                build(storage, world)
            if db.dialect == "postgres":
                db.execute("ANALYZE")
            else:
                size = db.value("SELECT sum(length(block)) FROM search_data") / 1e6
                print(f"index {size:.0f} MB of {storage.catalog_path.stat().st_size / 1e6:.0f} MB")
            counts = db.row("SELECT (SELECT count(*) FROM repos), count(*) FROM current_links")
            print("{:,} repositories, {:,} links".format(*counts))

        for command in ("version", *TIMED):
            median = statistics.median(run(storage, command)[0] for _ in range(RUNS))
            print(f"{median:6.2f} s  {command}")
        fill(storage, world.awesome_list(1), *(world.project(n, 4000) for n in range(500, 600)))
        print(f"{run(storage, 'top')[0]:6.2f} s  top, after a crawl added a list and 100 projects")
        for export in ("report -o {}.html", *(f"export {each}" for each in EXPORTS)):
            seconds, peak = run(storage, export.format(Path(folder, "out")))
            print(f"{seconds:6.2f} s  {peak:4.0f} MB  {export.format('out')}")
        print(f"load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
