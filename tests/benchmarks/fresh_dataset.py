"""Edit a real manual at random, and check what `changes` and `export documents --since` name.

python -m tests.benchmarks.fresh_dataset FOLDER [MANUAL] [--days N]

FOLDER and MANUAL are those of `tests.benchmarks.manuals`.
"""

import argparse
import random
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from crawler.text.times import iso
from tests.benchmarks.manuals import fetch
from tests.harness import Project
from tests.standin import Server

EDITS_A_DAY = 30
DELETIONS_A_DAY = 2
# A pattern and its replacement. Some change no document, and which do is left to the exports.
EDITS = [
    (r"(?<=\w) the ", " that "),
    (r"(<pre[^>]*>[^\n]*\n)", r"\1  "),
    (r'href="http', 'href="https://moved.example/?to=http'),
    (r"</title>", " (new)</title>"),
    (r"</p>", "<!-- a comment --></p>"),
    (r"<p>", '<p class="restyled">'),
]


def edit(pages, day, draws):
    for path in draws.sample(sorted(pages), EDITS_A_DAY):
        pattern, replacement = draws.choice(EDITS)
        if matches := list(re.finditer(pattern, pages[path])):
            match = draws.choice(matches)
            html = pages[path]
            pages[path] = html[: match.start()] + match.expand(replacement) + html[match.end() :]
    if day == 2:
        for path, html in pages.items():
            pages[path] = re.sub(r"(<body[^>]*>)", r"\1<div>Version 2 is out!</div>", html, count=1)
    for path in draws.sample(sorted(pages.keys() - {"/index.html"}), DELETIONS_A_DAY):
        del pages[path]
    pages[f"/day-{day}.html"] = f"<title>Day {day}</title><p>What was new on day {day}."
    pages["/index.html"] = pages["/index.html"].replace(
        "</h1>", f"</h1><a href=day-{day}.html>New</a>"
    )


def measure(project, server, days):
    def crawl():
        seeds = f"{server.url}/index.html"
        fast = {"DELTAFETCH_MAX_AGE": 0, "CONCURRENT_REQUESTS_PER_DOMAIN": 8}
        project.start("crawl", "site", seeds=seeds, **fast).wait(timeout=900)

    def documents(*options):
        rows = project.start("export", "documents", *options).wait(0, 900).records()
        return {row["url"]: row | {"fetched_at": None} for row in rows}

    crawl()
    before = documents()
    for day in range(1, days + 1):
        edit(server.pages, day, random.Random(day))
        time.sleep(1)
        since = iso(time.time())
        crawl()
        after = documents()
        differ = {url for url in before | after if before.get(url) != after.get(url)}
        named = documents("--since", since)
        told = {
            each["url"] for each in project.run("changes", "--json", "--since", since).records()
        }
        applied = {url: row for url, row in (before | named).items() if not row["gone"]}
        print(
            f"Day {day}: {len(differ)} of {len(after):,} documents differ."
            f" `changes` is wrong on {sorted(told ^ differ)}, and --since on"
            f" {sorted(named.keys() ^ differ)}. It adds up to the full export: {applied == after}"
        )
        before = after


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("manual", nargs="?", default="postgresql")
    parser.add_argument("--days", type=int, default=3)
    arguments = parser.parse_args()
    root = fetch(arguments.manual, arguments.folder)
    with TemporaryDirectory() as scratch, Server() as site:
        for file in root.rglob("*.html"):
            site.pages[f"/{file.relative_to(root).as_posix()}"] = file.read_text(errors="replace")
        measure(Project(Path(scratch)), site, arguments.days)
