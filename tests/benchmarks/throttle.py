"""Us beside stock AutoThrottle, on three simulated servers. Draws docs/throttle.png."""

import argparse
import math
import tempfile
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from tests.harness import ROOT, Project, Running
from tests.standin import Reply, Server, html

SECONDS = 90
SETTLED_AFTER = 30
ALLOWED_A_SECOND = 8
SETTINGS = {"DOWNLOAD_DELAY": 0.05, "CONCURRENT_REQUESTS_PER_DOMAIN": 8}
PEER = Path(__file__).parent / "peers/autothrottle.py"


def slows_under_load(elapsed, recent):
    """Other visitors take most of its capacity from 30 s to 60 s. Latency is a queue's."""
    capacity = 8 if 30 <= elapsed < 60 else 60
    load = sum(moment > elapsed - 1 for moment in recent) / capacity
    return Reply(delay=(1 / capacity) / max(1 - load, 0.05))


def hidden_limit(elapsed, recent):
    in_window = [moment for moment in recent if moment > elapsed - 2]
    if len(in_window) >= 2 * ALLOWED_A_SECOND:
        return Reply(
            status=429, headers={"Retry-After": str(math.ceil(in_window[0] + 2 - elapsed))}
        )
    return Reply(delay=0.01)


def outage(elapsed, recent):
    return Reply(status=503) if 30 <= elapsed < 50 else Reply(delay=0.01)


def run(behaviour, name, folder):
    """Returns each request's time, status and latency."""
    log, accepted = [], deque(maxlen=200)

    def answer(visit):
        elapsed = visit.time - server.log[0].time
        reply = behaviour(elapsed, accepted)
        if reply.status == 200:
            accepted.append(elapsed)
            if visit.path == "/robots.txt":
                return Reply(status=404)
            links = [f"/{number}" for number in range(3000)] if visit.path == "/" else []
            reply.body = html(*links, title=visit.path)
        log.append((elapsed, reply.status, reply.delay))
        return reply

    with Server() as server:
        server.intercept = answer
        project = Project(folder / f"{behaviour.__name__}-{name}")
        project.settings = SETTINGS | {"CLOSESPIDER_TIMEOUT": SECONDS + 3}
        if name == "awesome-crawler":
            command = project.command("crawl", "site", seeds=server.url)
        else:
            del project.env["SCRAPY_SETTINGS_MODULE"]
            command = project.command("runspider", PEER, seed=server.url)
        Running(command, project.folder, project.env, "log").wait(0, timeout=SECONDS + 120)
    return [entry for entry in log if entry[0] < SECONDS]


def describe(log):
    pages = [entry for entry in log if entry[1] == 200]
    settled = [status for moment, status, *_ in log if moment >= SETTLED_AFTER]
    return (
        f"{len(pages):5} pages, {sum(entry[1] == 429 for entry in log):4} 429s, "
        f"{sum(entry[1] == 503 for entry in log):4} 503s, "
        f"mean latency {1000 * mean(entry[2] for entry in pages):3.0f} ms, "
        f"from 30 to 60 s {1000 * mean([e[2] for e in pages if 30 <= e[0] < 60] or [0]):4.0f} ms; "
        f"after {SETTLED_AFTER} s {settled.count(200) / (SECONDS - SETTLED_AFTER):4.1f} pages/s, "
        f"{settled.count(429) / len(settled):.1%} refused"
    )


def plot(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5), layout="constrained")
    columns = figure.subplots(2, len(results), sharex=True).T
    for (rate, cost), (behaviour, logs) in zip(columns, results.items(), strict=True):
        rate.set(title=behaviour.__name__.replace("_", " "), ylabel="requests a second")
        by_latency = behaviour is slows_under_load
        cost.set(xlabel="seconds", ylabel="latency, ms" if by_latency else "refused a second")
        for name, log in logs.items():
            starts = range(0, SECONDS, 2)
            spans = [[entry for entry in log if 0 <= entry[0] - start < 2] for start in starts]
            rate.plot(starts, [len(span) / 2 for span in spans], label=name)
            if by_latency:
                cost.plot(
                    starts, [1000 * mean([e[2] for e in span] or [math.nan]) for span in spans]
                )
            else:
                cost.plot(starts, [sum(e[1] != 200 for e in span) / 2 for span in spans])
        rate.set_ylim(bottom=0)
    columns[1][0].axhline(ALLOWED_A_SECOND, color="grey", linestyle=":", label="allowed")
    figure.legend(*columns[1][0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=ROOT / "docs/throttle.png")
    path = parser.parse_args().plot
    names = ("awesome-crawler", "AutoThrottle")
    # They spend their time waiting, so all six can run at once.
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(6) as threads:
        runs = {
            behaviour: {name: threads.submit(run, behaviour, name, Path(folder)) for name in names}
            for behaviour in (slows_under_load, hidden_limit, outage)
        }
        results = {b: {name: each[name].result() for name in names} for b, each in runs.items()}
    for behaviour, logs in results.items():
        for name, log in logs.items():
            print(f"{behaviour.__name__:17}{name:16}{describe(log)}")
    plot(results, path)


if __name__ == "__main__":
    main()
