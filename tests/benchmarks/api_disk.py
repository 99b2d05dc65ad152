"""Bytes written to disk by an API crawl, beside what it leaves there. Linux only."""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.harness import Project
from tests.standin import GitHub, worlds

BLOCK_BYTES = 512


def megabytes_under(path):
    files = [path] if path.is_file() else path.rglob("*")
    return sum(each.stat().st_blocks for each in files) * BLOCK_BYTES / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="?", type=int, default=67_701)
    parser.add_argument("--folder", help="where to crawl; it must be on a disk, not in memory")
    options = parser.parse_args()
    with GitHub() as github, tempfile.TemporaryDirectory(dir=options.folder) as folder:
        worlds.generated(github, options.repositories)
        project, started = Project(Path(folder)).use(github), time.monotonic()
        running = project.start(
            "crawl", "awesome_lists", seeds="awesome/root", source="api", DEPTH_LIMIT=3
        )
        running.wait(0, timeout=4 * 3600)
        seconds, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        if not (written := used.ru_oublock * BLOCK_BYTES / 1e6):
            sys.exit(f"Writes to {folder} are not counted. Name another --folder.")
        fetched = len(project.export("repos"))
        print(f"{fetched:,} repositories, {len(github.api.log):,} requests, {seconds:.0f} s")
        print(f"Written: {written:,.0f} MB, {written * 1000 / fetched:.1f} KB a repository")
        print(f"Left: {megabytes_under(project.data):,.0f} MB")
        for path in sorted(project.data.iterdir()):
            print(f"  {path.name}: {megabytes_under(path):,.0f} MB")


if __name__ == "__main__":
    main()
