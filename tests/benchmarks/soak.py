"""Kills a crawl at random moments, and checks that it ends as a clean one does."""

import argparse
import random
import signal
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.harness import Project, assert_same
from tests.standin import GitHub, worlds

CRAWL = {"seeds": "awesome/root", "DEPTH_LIMIT": 3, "CONCURRENT_REQUESTS_PER_DOMAIN": 8}


class Soaked(NamedTuple):
    kills: int
    needed: int
    asked: int


def soak(folder, pages, kills, seed):
    rng = random.Random(seed)
    with GitHub() as github:
        worlds.generated(github, pages, seed)
        clean = Project(folder / "clean").use(github)
        clean.crawl(**CRAWL)
        needed = len(github.paths())
        github.log.clear()

        project, killed = Project(folder / "killed").use(github), 0
        # Slowed, or the crawl would be over before most of the kills.
        paced = CRAWL | {"DOWNLOAD_DELAY": 0.01}
        while killed < kills:
            running = project.start("crawl", "awesome_lists", **paced)
            try:
                _wait_for_a_random_moment(github, running, rng, 1.6 * pages / kills)
                if rng.random() < 0.15:
                    running.signal(signal.SIGINT)
                    time.sleep(rng.uniform(0, 0.05))
            finally:
                running.kill()
            killed += 1
        project.crawl(**CRAWL)

    assert_same(project.snapshot(), clean.snapshot())
    stored = set(project.raw_pages())
    assert len(stored) == len(clean.raw_pages()), "raw pages were lost or left behind"
    assert {repo["html_sha256"] for repo in project.export("repos")} <= stored
    return Soaked(killed, needed, len(github.paths()))


def _wait_for_a_random_moment(github, running, rng, most_pages):
    if rng.random() < 0.25:  # during start-up or the resume
        time.sleep(rng.uniform(0, 1.2))
        return
    target = len(github.log) + rng.uniform(1, most_pages)
    github.wait_for(lambda: len(github.log) >= target or running.process.poll() is not None)
    assert running.process.poll() is None, f"ended before its kill:\n{running.err}"
    time.sleep(rng.uniform(0, 0.05))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=5000)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as folder:
        kills, needed, asked = soak(Path(folder), **vars(parser.parse_args()))
    print(f"After {kills} kills, the exports and raw pages equal a clean run's.")
    print(f"{asked:,} requests against {needed:,}: {(asked - needed) / kills:.1f} more a kill.")


if __name__ == "__main__":
    main()
