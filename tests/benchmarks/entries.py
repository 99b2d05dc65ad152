"""Measure the GitHub extractors on the real files in ../shared.

python -m tests.benchmarks.entries accuracy|counts|speed|sample [--seed N] [--faults]
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial
from itertools import islice

from docutils.core import publish_parts

from crawler.extract.model import Repository
from crawler.github import build_page, read_repository, render_markdown, resolve_links
from crawler.github.pages import read_home_page
from crawler.github.parts import whole_parts
from tests.benchmarks.entry_sample import (
    LABELS,
    corpus_lists,
    digest,
    draw_lines,
    section_digest,
    url_digest,
)
from tests.standin.shared import SHARED


def index(folder):
    return json.loads((SHARED / folder / "index.json").read_text(encoding="utf-8"))


def readmes():
    """Each README that can be rendered here: its index item, its source and its record."""
    for item in index("readmes"):
        repo, file = item["repo"], f"main/{item['path_in_repo']}"
        source = (SHARED / "readmes" / repo / item["file"]).read_text(encoding="utf-8")
        if html := render(source, repo, file):
            yield item, source, read_repository(build_page(Repository(repo, 1), html))


def render(source, repo, file):
    if file.endswith(".md"):
        return render_markdown(source, repo, file)
    if file.endswith(".rst"):
        options = {"report_level": 5, "doctitle_xform": False}
        html = publish_parts(source, writer="html", settings_overrides=options)["body"]
        return resolve_links(html, repo, file)
    if file.endswith(".org") and shutil.which("pandoc"):
        # By default Org exports only three levels of heading.
        source = "#+OPTIONS: H:6\n" + source
        html = subprocess.check_output(["pandoc", "--from=org"], input=source, encoding="utf-8")
        return resolve_links(html, repo, file)
    return None


def counts(_):
    print(f"{'README':45} {'expected':>8} {'found':>6} {'entries':>8}  is_list")
    for item, _source, found in readmes():
        links = found.readme.links
        targets = {link.target.lower() for link in links if link.target}
        entries = sum(link.kind == "entry" for link in links)
        verdict = "right" if found.is_list == item["is_list"] else "WRONG"
        expected = item.get("repos_linked", "-")
        print(f"{item['repo']:45} {expected:>8} {len(targets):>6} {entries:>8}  {verdict}")


def milliseconds(work, runs):
    times = []
    for _ in range(runs):
        start = time.process_time()
        work()
        times.append((time.process_time() - start) * 1000)
    return statistics.median(times)


def read_whole(html):
    return read_home_page(whole_parts(html))


def speed(_):
    print(f"{'page':45} {'KB':>5} {'ms':>6} {'whole':>6}")
    for item in index("github-pages"):
        if item["kind"] == "repo":
            html = (SHARED / "github-pages" / item["file"]).read_bytes()
            fast = milliseconds(partial(read_repository, html), 31)
            whole = milliseconds(partial(read_whole, html), 11)
            print(f"{item['file'][:45]:45} {len(html) // 1000:>5} {fast:>6.1f} {whole:>6.1f}")
    for size in (1_000, 10_000):
        source = "".join(f"- [t{n}](https://github.com/a/t{n}) - Does it.\n" for n in range(size))
        page = build_page(Repository("a/b", 1), render_markdown(source, "a/b", "main/README.md"))
        print(f"{size} entries: {milliseconds(partial(read_repository, page), 7):.0f} ms")


def accuracy(arguments):
    """Score the labelled lines of the held-out lists."""
    lists = {item["repo"]: item for item in corpus_lists(held_out=True)}
    labels = [json.loads(line) for line in LABELS.read_text(encoding="utf-8").splitlines()]
    labels = [label for label in labels if arguments.seed in (None, label["seed"])]
    if not labels:
        sys.exit(f"No lines drawn with seed {arguments.seed} are labelled.")
    entries = {repo: entries_of(lists[repo]) for repo in {label["list"] for label in labels}}
    verdicts = [judge(label, entries[label["list"]]) for label in labels]
    for name, wanted in (("all", (True, False)), ("GitHub", (True,)), ("others", (False,))):
        part = [
            verdict
            for label, verdict in zip(labels, verdicts, strict=True)
            if label["entry"] and label["entry"]["on_github"] in wanted
        ]
        found = len(part) - part.count("missed")
        right = share(part.count("right"), len(part))
        print(f"{name:7} found {share(found, len(part))}, wholly right {right}")
    given = sum(verdict not in ("missed", "left out") for verdict in verdicts)
    print(f"precision {share(given - verdicts.count('not an entry'), given)}")
    for label, verdict in zip(labels, verdicts, strict=True):
        if arguments.faults and verdict not in ("right", "left out"):
            print(f"{label['list']}, line {label['line']}: {verdict}")


def entries_of(item):
    facts = Repository(item["repo"], 1, description=item["description"])
    html = render_markdown(item["readme"], item["repo"], "main/README.md")
    links = read_repository(build_page(facts, html)).readme.links
    return [link for link in links if link.kind == "entry"]


def judge(label, entries):
    """A URL may be listed more than once, so the row that fits the line best is judged."""
    rows = [link for link in entries if url_digest(link.url) in label["urls"]]
    if label["entry"] is None:
        return "not an entry" if rows else "left out"
    if not rows:
        return "missed"
    faults = min((wrong_fields(row, label["entry"]) for row in rows), key=len)
    return "wrong " + " and ".join(faults) if faults else "right"


def wrong_fields(row, expected):
    read = {
        "title": digest(row.title),
        "description": digest(row.description),
        "section": section_digest(row.section),
    }
    return [name for name, value in read.items() if value != expected[name]]


def share(count, total):
    return f"{count}/{total} ({count / total:.1%})"


def sample(arguments):
    """Print lines of the held-out lists' source, for a reader to label."""
    lines = draw_lines(corpus_lists(held_out=True), arguments.seed or 1)
    for item, number in islice(lines, arguments.size):
        print(f"{item['repo']}, line {number}:", item["readme"].split("\n")[number - 1])


def main():
    commands = {"accuracy": accuracy, "counts": counts, "speed": speed, "sample": sample}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("--seed", type=int, help="which draw of lines")
    parser.add_argument("--size", type=int, default=185)
    parser.add_argument("--faults", action="store_true", help="name the lines that are misread")
    arguments = parser.parse_args()
    if not SHARED.exists():
        sys.exit("This needs the real files in ../shared.")
    commands[arguments.command](arguments)


if __name__ == "__main__":
    main()
