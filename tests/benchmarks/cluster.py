"""Three workers on PostgreSQL crawl several hosts; one is killed, and the database restarts."""

import argparse
import random
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from tests.harness import Project, assert_same
from tests.services import PASSWORD, PostgresServer, wait_until
from tests.standin import Server, html

WORKERS = 3
CONCURRENCY = 2
WINDOW_SECONDS = 2


class Run(NamedTuple):
    requests: int
    workers_that_fetched: int
    busiest_window: int
    allowed_in_window: int
    seconds: float


def fill(servers, pages):
    """A tree, so that every page is reached, with links across hosts at random."""
    rng = random.Random(1)
    spots = [(servers[n % len(servers)], f"/{n}") for n in range(pages)]
    urls = [server.url + path for server, path in spots]
    for number, (server, path) in enumerate(spots):
        links = urls[20 * number + 1 : 20 * number + 21] + rng.sample(urls, 2)
        server.pages[path] = html(*links, title=f"Page {number}")
    return ",".join(urls[: len(servers)])


def crawl_together(folder, postgres, pages, hosts, delay):
    with ExitStack() as stack:
        servers = [stack.enter_context(Server()) for _ in range(hosts)]
        seeds = fill(servers, pages)
        alone = Project(folder / "alone")
        alone.crawl_site(seeds)
        for server in servers:
            server.log.clear()

        def visits():
            return [
                visit for server in servers for visit in server.log if "robots" not in visit.path
            ]

        def fetchers():
            return {visit.headers["User-Agent"] for visit in visits()}

        team = Project(folder / "team", DATABASE_URL=postgres.new_database())
        stack.callback(team.close)
        options = {"DOWNLOAD_DELAY": delay, "CONCURRENT_REQUESTS_PER_DOMAIN": CONCURRENCY}
        started = time.monotonic()
        runs = [
            team.start("crawl", "site", seeds=seeds, CRAWLER_CONTACT=n, LOG_LEVEL="INFO", **options)
            for n in range(WORKERS)
        ]
        wait_until(lambda: len(visits()) > pages / 4 and len(fetchers()) == WORKERS, 600)
        runs[0].kill()
        wait_until(lambda: len(visits()) > pages / 2, 600)
        postgres.stop()
        time.sleep(2)
        postgres.start()
        for running in runs[1:]:
            log = running.wait(0, timeout=900).err
            assert "Finished" in log and PASSWORD not in log and "Traceback" not in log, log
        seconds = time.monotonic() - started

        assert_same(team.snapshot("pages", "outcomes"), alone.snapshot("pages", "outcomes"))
        assert set(team.raw_pages()) == set(alone.raw_pages())
        assert max(visit.concurrent for visit in visits()) <= CONCURRENCY
        busiest = max(
            sum(first.time <= visit.time < first.time + WINDOW_SECONDS for visit in server.log)
            for server in servers
            for first in server.log
        )
        allowed = round(WINDOW_SECONDS / delay) + 1
        assert busiest <= allowed, f"{busiest} requests in {WINDOW_SECONDS} s"
        return Run(len(visits()), len(fetchers()), busiest, allowed, seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=5000)
    parser.add_argument("--hosts", type=int, default=5)
    parser.add_argument("--delay", type=float, default=0.05)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, PostgresServer() as postgres:
        run = crawl_together(Path(folder), postgres, **vars(options))
    print(f"The catalog equals a single worker's. {run.requests:,} requests, {run.seconds:.0f} s.")
    print(
        f"The busiest {WINDOW_SECONDS} s at any host had {run.busiest_window} requests; "
        f"the delay allows {run.allowed_in_window}."
    )


if __name__ == "__main__":
    main()
