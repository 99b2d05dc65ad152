"""How cost grows: with the queue, with the crawl, with one list's size, and with slow pages."""

import argparse
import re
import resource
import tempfile
import time
from pathlib import Path
from statistics import median

from crawler.engine.frontier import NewRow, Queue
from tests.benchmarks import real_size
from tests.benchmarks.real_size import FLAT_OUT, SEED
from tests.harness import Project, add_list, gaps, listing
from tests.standin import GitHub, Reply, pages

CRAWL = ("crawl", "awesome_lists")


def measured(project, *words, **options):
    """Run a command. Returns when it began, and its main process's peak memory in MB."""
    began, peak = time.monotonic(), 0
    running = project.start(*words, **FLAT_OUT | options)
    while running.process.poll() is None:
        status = Path(f"/proc/{running.process.pid}/status").read_text()
        peak = int(found[1]) if (found := re.search(r"VmHWM:\s*(\d+)", status)) else peak
        time.sleep(0.05)
    running.wait(0)
    return began, peak / 1024


def rate(visits):
    return (len(visits) - 1) / (visits[-1].time - visits[0].time)


def long_queue(folder):
    for size in (10_000, 1_000_000):
        with GitHub(made_up=True) as github:
            add_list(github, SEED, "a/one", "b/two")
            project = Project(folder / str(size)).use(github)
            project.crawl(SEED, CLOSESPIDER_PAGECOUNT=1)
            storage = project.storage()
            with storage.catalog() as catalog:
                ((_, frontier),) = storage.frontiers(catalog)
            with frontier, frontier.transaction():
                names = (f"owner-{n * 7919 % 50_000}/project-{n}" for n in range(size))
                rows = (NewRow(name, name, "repo", "repos", 1, SEED) for name in names)
                Queue(frontier, "filler", 2).add(rows)
            github.log.clear()
            began, peak = measured(project, *CRAWL, seeds=SEED, CLOSESPIDER_PAGECOUNT=4000)
            print(
                f"{size:,} queued: first page after {github.log[1].time - began:.1f} s, "
                f"{rate(github.log[1:]):.0f} small pages/s, {peak:.0f} MB"
            )


def long_crawl(folder):
    with GitHub() as github:
        real_size.fill(github, 20_000)
        _, peak = measured(Project(folder).use(github), *CRAWL, seeds=SEED)
    projects = [visit for visit in github.log if "project" in visit.path]
    costs = [1000 / rate(projects[start : start + 2000]) for start in range(0, 20_000, 2000)]
    print(f"ms a page, by each 2,000: {', '.join(f'{cost:.1f}' for cost in costs)}; {peak:.0f} MB")


def crawl_past_a_list(folder, entries):
    """Returns the CPU seconds, the longest gap, and the longest response that the throttle saw."""
    with GitHub(made_up=True) as github:
        others = [f"other/project-{number}" for number in range(200)]
        github.add(SEED, listing(*others[:20], "big/awesome", *others[20:]))
        big = github.add("big/awesome", "PLACEHOLDER")
        # Past the stand-in's renderer, which cuts a README as GitHub does.
        items = "".join(
            f"<li><a href='https://github.com/o{n}/p{n}'>p{n}</a> - Does job {n}.</li>"
            for n in range(entries)
        )
        page = pages.home_page(big).replace("PLACEHOLDER", f"<ul>{items}</ul>")
        github.pages["/big/awesome"] = Reply(page, gzip=True)
        github.pages["/big/awesome/blob/main/README.md"] = Reply(status=404)
        project = Project(Path(tempfile.mkdtemp(dir=folder))).use(github)
        settings = {"DEPTH_LIMIT": 1, "DOWNLOAD_DELAY": 0.05, "ADAPTIVE_THROTTLE_ENABLED": True}
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        measured(project, *CRAWL, seeds=SEED, **settings)
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
    with project.storage().catalog() as catalog:
        assert catalog.value("SELECT count(*) FROM links") == entries + len(others) + 1
        return cpu, max(gaps(github.log[5:])), catalog.value("SELECT max(latency) FROM samples")


def big_list(folder):
    sizes = (0, 3000, 6000, 30_000)
    runs = [{size: crawl_past_a_list(folder, size) for size in sizes} for _ in range(3)]
    for size in sizes:
        cpu, gap, latency = zip(*(run[size] for run in runs), strict=True)
        print(
            f"A list of {size:,}: {median(cpu):.1f} s of CPU in all (median); longest gap "
            f"{max(gap):.2f} s; the throttle saw at most {1000 * max(latency):.0f} ms"
        )


def reparse(folder):
    with GitHub() as github:
        count = len(real_size.fill(github, 2000))
        measured(project := Project(folder).use(github), *CRAWL, seeds=SEED)
    began, _ = measured(project, "reparse")
    print(f"reparse: {count / (time.monotonic() - began):.0f} pages/s")


def slow_pages(folder):
    for delay in (0, 5):
        with GitHub() as github:
            paths = [path for path in real_size.fill(github, 2000) if "project" in path]
            for path in paths[::50]:
                github.pages[path].delay = delay
            measured(Project(folder / str(delay)).use(github), *CRAWL, seeds=SEED)
        seconds = github.log[-1].time - github.log[0].time
        print(f"1 page in 50 takes {delay} s: all were asked for within {seconds:.1f} s")


def main():
    everything = (long_queue, long_crawl, big_list, slow_pages, reparse)
    parts = {part.__name__: part for part in everything}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name, part in parts.items():
        if only in (None, name):
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))


if __name__ == "__main__":
    main()
