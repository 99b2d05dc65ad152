"""Kills a plain spider that logs in, and counts its items.

It runs with our add-on, with stock JOBDIR, and with Scrapy's SQLite queues. Then a run of each that
is left alone is timed.
"""

import argparse
import csv
import json
import os
import random
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.harness import Project
from tests.standin.worlds.shop import PASSWORD, USER, Shop

SPIDER = Path(__file__).parent / "peers/shop_spider.py"
ADDON = 'ADDONS = {"crawler.addon.Addon": 100}\n'
SQLITE_QUEUES = """
SCHEDULER_DISK_QUEUE = "scrapy.squeues.PickleLifoSQLiteQueue"
SCHEDULER_START_DISK_QUEUE = "scrapy.squeues.PickleFifoSQLiteQueue"
"""
PROGRAMS = {"add-on": ADDON, "stock JOBDIR": "", "SQLite queues": SQLITE_QUEUES}
# The form, its POST and the redirect. The first kills fall on each in turn.
LOGIN_REQUESTS = 3
# A new project waits a second between requests. These go on the command line, for both.
SETTINGS = {
    "JOBDIR": "job",
    "DOWNLOAD_DELAY": 0,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "LOG_LEVEL": "WARNING",
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}


class Feed(NamedTuple):
    found: int
    repeated: int
    damaged: int  # torn lines, and items with a wrong value


def start_project(folder, added_settings):
    """What `scrapy startproject` makes, with the spider and the given lines of settings."""
    project = Project(folder)
    project.settings = {}
    del project.env["SCRAPY_SETTINGS_MODULE"]
    project.run("startproject", "shop", ".")
    shutil.copy(SPIDER, folder / "shop/spiders")
    with (folder / "shop/settings.py").open("a") as settings:
        settings.write(added_settings)
    project.settings = dict(SETTINGS)
    return project


def start_crawl(project, shop, feed):
    return project.start("crawl", "shop", "-o", feed, url=shop.url, user=USER, password=PASSWORD)


def read_feed(path, shop):
    expected = {str(number): _as_text(item) for number, item in shop.items().items()}
    lines = path.read_text(errors="replace").splitlines() if path.exists() else []
    items = csv.DictReader(lines) if path.suffix == ".csv" else map(_json_item, lines)
    ids = [item["id"] if item == expected.get(item.get("id")) else None for item in items]
    right = [number for number in ids if number]
    found = len(set(right))
    return Feed(found=found, repeated=len(right) - found, damaged=ids.count(None))


def _as_text(item):
    return {name: str(value) for name, value in item.items()}


def _json_item(line):
    try:
        return _as_text(json.loads(line))
    except ValueError:
        return {}


def soak(project, shop, *, kills, seed, feed):
    """Returns how many kills there were before a run ended by itself, and that run's exit code."""
    rng = random.Random(seed)
    for killed in range(kills):
        running = start_crawl(project, shop, feed)
        try:
            if killed < LOGIN_REQUESTS:
                _wait_for_requests(shop, running, killed + 1)
                time.sleep(rng.uniform(0, 0.01))
            elif rng.random() < 0.2:  # during start-up or the resume
                time.sleep(rng.uniform(0, 1))
            else:
                _wait_for_requests(shop, running, rng.uniform(1, 1.6 * shop.products / kills))
                time.sleep(rng.uniform(0, 0.05))
            if running.process.poll() is not None:
                return killed, running.process.returncode
        finally:
            running.kill()
    return kills, start_crawl(project, shop, feed).wait(timeout=600).code


def _wait_for_requests(shop, running, count):
    target = len(shop.paths()) + count
    shop.wait_for(lambda: len(shop.paths()) >= target or running.process.poll() is not None, 120)


def compare_kills(scratch, options):
    for name, added_settings in PROGRAMS.items():
        project = start_project(scratch / f"killed {name}", added_settings)
        with Shop(options.products, delay=0.02, needs_session=not options.open_shop) as shop:
            kills, code = soak(
                project, shop, kills=options.kills, seed=options.seed, feed=options.feed
            )
        feed = read_feed(project.folder / options.feed, shop)
        print(
            f"{name:13} {kills} kills, exit {code}: {feed.found:,} of {shop.products:,} items, "
            f"{feed.repeated} repeated, {feed.damaged} torn or wrong; "
            f"{shop.logins} logins, {shop.turned_away} requests turned away"
        )
        if added_settings == ADDON:
            assert (kills, code, feed.found, feed.damaged) == (options.kills, 0, shop.products, 0)


def compare_times(scratch, options):
    seconds, cpu_seconds = defaultdict(list), defaultdict(list)
    for run in range(options.runs):
        for name, added_settings in PROGRAMS.items():
            project = start_project(scratch / f"timed {name} {run}", added_settings)
            with Shop(options.products) as shop:
                started, cpu_before = time.monotonic(), _cpu_of_children()
                start_crawl(project, shop, options.feed).wait(0, timeout=600)
                seconds[name].append(time.monotonic() - started)
                cpu_seconds[name].append(_cpu_of_children() - cpu_before)
            assert read_feed(project.folder / options.feed, shop) == (shop.products, 0, 0), name
    for name, runs in seconds.items():
        each = ", ".join(f"{run:.1f}" for run in cpu_seconds[name])
        cpu = median(cpu_seconds[name])
        print(f"{name:13} {median(runs):5.1f} s with no kill, {cpu:.1f} s of CPU ({each})")


def _cpu_of_children():
    return os.times().children_user + os.times().children_system


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=int, default=5000)
    parser.add_argument("--kills", type=int, default=50, help="0 skips the soak")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each; 0 skips them")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--feed", choices=["items.jsonl", "items.csv"], default="items.jsonl")
    parser.add_argument("--open-shop", action="store_true", help="no session is needed for pages")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.kills:
            compare_kills(Path(scratch), options)
        if options.runs:
            compare_times(Path(scratch), options)


if __name__ == "__main__":
    main()
