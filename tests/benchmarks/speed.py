"""Pages a second and disk used: us, stock Scrapy, Crawlee, and a bare fetch loop."""

import argparse
import os
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from tests.benchmarks import real_size
from tests.harness import Project, Running
from tests.standin import GitHub

PEERS = Path(__file__).parent / "peers"
STOCK_SETTINGS = [
    *("JOBDIR=job", "CONCURRENT_REQUESTS=32", "CONCURRENT_REQUESTS_PER_DOMAIN=32"),
    *("LOG_LEVEL=WARNING", "TELNETCONSOLE_ENABLED=0", "REMOTE_CONTROL_ENABLED=0"),
]


def commands(project, urls):
    stock = ["runspider", PEERS / "stock_scrapy.py", "-o", "links.jl"]
    stock += [part for setting in STOCK_SETTINGS for part in ("-s", setting)]
    ours = project.command("crawl", "awesome_lists", seeds=real_size.SEED, **real_size.FLAT_OUT)
    return {
        "awesome-crawler": ours,
        "stock Scrapy": [sys.executable, "-m", "scrapy.cmdline", *stock],
        "Crawlee": [sys.executable, PEERS / "with_crawlee.py"],
        "bare loop": [sys.executable, PEERS / "bare_loop.py", urls],
    }


def empty_files(folder):
    """Returns the bytes of disk they used. Deleting them would slow ext4 for the next program."""
    used = sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))
    for path in folder.rglob("*"):
        if path.is_file():
            os.truncate(path, 0)
    return used


def print_speeds(pages, speeds, disks):
    print(f"{pages:,} pages; the median, then each run")
    for name, runs in speeds.items():
        each = ", ".join(f"{speed:.0f}" for speed in runs)
        print(f"{name:16} {median(runs):5.0f} pages/s ({each})  {disks[name] / 1e6:5.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", help="one program's name")
    options = parser.parse_args()
    speeds, disks = defaultdict(list), {}
    with GitHub() as github, tempfile.TemporaryDirectory() as scratch:
        paths = real_size.fill(github, options.pages)
        urls = Path(scratch, "urls")
        urls.write_text("\n".join(github.url + path for path in paths))
        project = Project(Path(scratch, "project")).use(github)
        for _ in range(options.runs):
            for name, command in commands(project, urls).items():
                if options.only not in (None, name):
                    continue
                env = project.env | {"GITHUB_URL": github.url}
                if name != "awesome-crawler":
                    del env["SCRAPY_SETTINGS_MODULE"]
                folder = Path(tempfile.mkdtemp(dir=scratch))
                github.log.clear()
                os.sync()
                started = time.monotonic()
                Running(command, folder, env, "log").wait(0, timeout=1800)
                speeds[name].append(len(paths) / (time.monotonic() - started))
                assert set(github.paths()) == set(paths), f"{name} fetched other pages"
                if name == "awesome-crawler":
                    assert len(Project(folder).export("repos")) == len(paths)
                disks[name] = empty_files(folder)
    print_speeds(len(paths), speeds, disks)


if __name__ == "__main__":
    main()
