"""Pages a second and disk used: us, stock Scrapy, Crawlee, and a bare fetch loop.

Our crawl has one pipeline of a user's, and is then run again as a refresh with nothing changed.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.benchmarks import real_size
from tests.harness import Project, Running
from tests.standin import GitHub

PEERS = Path(__file__).parent / "peers"
STOCK_SETTINGS = [
    *("JOBDIR=job", "CONCURRENT_REQUESTS=32", "CONCURRENT_REQUESTS_PER_DOMAIN=32"),
    *("LOG_LEVEL=WARNING", "TELNETCONSOLE_ENABLED=0", "REMOTE_CONTROL_ENABLED=0"),
]
OURS = "awesome-crawler"
REFRESH = "its refresh"


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float


def commands(project, urls):
    stock = ["runspider", PEERS / "stock_scrapy.py", "-o", "links.jl"]
    stock += [part for setting in STOCK_SETTINGS for part in ("-s", setting)]
    pipelines = '{"tests.benchmarks.peers.pipeline.Tidy": 300}'
    options = {"seeds": real_size.SEED, "ITEM_PIPELINES": pipelines} | real_size.FLAT_OUT
    return {
        OURS: project.command("crawl", "awesome_lists", **options),
        "stock Scrapy": [sys.executable, "-m", "scrapy.cmdline", *stock],
        "Crawlee": [sys.executable, PEERS / "with_crawlee.py"],
        "bare loop": [sys.executable, PEERS / "bare_loop.py", urls],
    }


def timed_run(name, command, env, folder, code=0):
    if name != OURS:
        env = {key: value for key, value in env.items() if key != "SCRAPY_SETTINGS_MODULE"}
    os.sync()
    started = time.monotonic()
    cpu_before = cpu_of_children()
    Running(command, folder, env, "log").wait(code, timeout=1800)
    return Run(time.monotonic() - started, cpu_of_children() - cpu_before)


def cpu_of_children():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def empty_files(folder):
    """Returns the bytes of disk they used. Deleting them would slow ext4 for the next program."""
    used = sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))
    for path in folder.rglob("*"):
        if path.is_file():
            os.truncate(path, 0)
    return used


def print_speeds(pages, runs, notes):
    print(f"{pages:,} pages; the median, then each run")
    for name, own in runs.items():
        speeds = [pages / run.seconds for run in own]
        each = ", ".join(f"{speed:.0f}" for speed in speeds)
        cpu = median(run.cpu_seconds for run in own)
        print(f"{name:16} {median(speeds):5.0f} pages/s ({each})  {cpu:5.1f} CPU s  {notes[name]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", action="append", help="a program's name; may be repeated")
    options = parser.parse_args()
    runs = defaultdict(list)
    notes = {}
    with GitHub() as github, tempfile.TemporaryDirectory() as scratch:
        paths = real_size.fill(github, options.pages)
        urls = Path(scratch, "urls")
        urls.write_text("\n".join(github.url + path for path in paths))
        project = Project(Path(scratch, "project")).use(github)
        env = project.env | {"GITHUB_URL": github.url}
        for _ in range(options.runs):
            for name, command in commands(project, urls).items():
                if options.only and name not in options.only:
                    continue
                folder = Path(tempfile.mkdtemp(dir=scratch))
                github.log.clear()
                runs[name].append(timed_run(name, command, env, folder))
                assert set(github.paths()) == set(paths), f"{name} fetched other pages"
                if name == OURS:
                    assert len(Project(folder).export("repos")) == len(paths)
                    github.log.clear()
                    runs[REFRESH].append(timed_run(name, command, env, folder))
                    notes[REFRESH] = f"{len(github.paths()):,} requests"
                notes[name] = f"{empty_files(folder) / 1e6:.0f} MB"
    print_speeds(len(paths), runs, notes)


if __name__ == "__main__":
    main()
