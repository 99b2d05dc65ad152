"""Read real lists' git history from loopback, and check it against plainer replays.

python -m tests.benchmarks.history OWNER/NAME=GIT_DIR... [--data-dir FOLDER] [--verbose]

Each GIT_DIR is a clone of a list that is one README in Markdown.
"""

import argparse
import random
import re
import resource
from collections import Counter, defaultdict
from contextlib import nullcontext
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from crawler.catalog.entries import address_of, by_address
from crawler.catalog.events import read_events
from crawler.changes.history import CloneSource, lists_to_read, read_histories
from crawler.extract.lists.markup import parse_fragment, render_markdown
from crawler.extract.lists.readme import RenderedReadme
from crawler.storage import Storage
from crawler.text.times import iso
from tests.catalog.filling import awesome, fill
from tests.standin import Server
from tests.standin.git import GitServer, git

README = ":(icase)readme.md"
URL = re.compile(r"https?://(?:www\.)?([^\s)\]>\"]+?)/?(?=[\s)\]>\"]|$)")
# Of 100. A line that is this like one removed beside it is an edit of that line.
LIKENESS = 70
SAMPLED_COMMITS = 30
REFORMAT_LINES = 20


def entries_at(path, name, commit):
    files = git(path, "ls-tree", "--name-only", commit).decode().split("\n")
    readme = next((file for file in files if file.lower() == "readme.md"), None)
    text = git(path, "show", f"{commit}:{readme}").decode(errors="replace") if readme else ""
    root = parse_fragment(render_markdown(text, name, "HEAD/README.md"))
    return RenderedReadme(root, name, "HEAD/README.md", ()).read(is_list=True).links


def plain_replay(path):
    """Yield each commit of the README, with its time and its added and removed lines."""
    options = ("--first-parent", "-m", "--reverse", "-p", "-U0", "--format=%x00%H %ct")
    log = git(path, "log", *options, "HEAD", "--", README).decode(errors="replace")
    for commit in log.split("\0")[1:]:
        header, *lines = commit.split("\n")
        sha, moment = header.split()
        added, removed = ([line for line in lines if line.startswith(sign)] for sign in "+-")
        yield sha, iso(int(moment)), added, removed


def found_in(lines, pattern):
    return Counter(pattern.findall("\n".join(lines).lower()))


def first_days(commits):
    """Date each URL by the first line that had it, and again by the line that that one replaced."""
    by_url = {}
    by_line = {}
    for _, at, added, removed in commits:
        still_there = found_in(added, URL)
        replaced = [line for line in removed if found_in([line], URL).keys() - still_there.keys()]
        # An entry that gains a link keeps its old one.
        replaced += removed if len(removed) < REFORMAT_LINES else []
        for line in added:
            new = [url for url in found_in([line], URL) if url not in by_url]
            old = new and extractOne(line, replaced, scorer=ratio, score_cutoff=LIKENESS)
            days = [by_line[url] for url in found_in([old[0]], URL)] if old else []
            by_url |= dict.fromkeys(new, at[:10])
            by_line |= dict.fromkeys(new, min(days, default=at[:10]))
    return by_url, by_line


def check_dates(db, list_id, commits, verbose):
    by_url, by_line = first_days(commits)
    query = "SELECT url, listed_at FROM links WHERE source_id = ? AND kind = 'entry'"
    counts = Counter()
    for url, listed_at in db.rows(query, list_id):
        key = next(iter(URL.findall(url.lower())), None)
        near = [
            bool(day and listed_at)
            and abs((date.fromisoformat(day) - date.fromisoformat(listed_at)).days) <= 7
            for day in (by_url.get(key), by_line.get(key))
        ]
        is_later = not near[0] and (listed_at or "9") > by_url.get(key, "9")
        counts.update(entries=1, by_url=near[0], by_line=near[1], later=is_later)
        if verbose and not near[1]:
            print(f"  date: {url} ours {listed_at}, URL {by_url.get(key)}, line {by_line.get(key)}")
    return counts


def check_events(db, path, name, list_id, commits, verbose):
    """Count the events of reformats, and compare some commits with a parse of both versions."""
    query = "SELECT id, at FROM events WHERE list_id = ?"
    times = dict(db.rows(query, list_id))
    told = defaultdict(set)
    for stored in read_events(db, list_id):
        event = stored.event
        urls = filter(None, (event.url, event.old_url))
        told[times[stored.id]].update(map(address_of, urls))
    shared = Counter(at for _, at, _, _ in commits)
    commits = [commit for commit in commits[1:] if shared[commit[1]] == 1]
    counts = Counter()
    for _, at, added, removed in commits:
        if len(added) >= REFORMAT_LINES and set(found_in(added, URL)) == set(
            found_in(removed, URL)
        ):
            counts.update(reformats=1, reformat_events=len(told[at]))
    for sha, at, _, _ in random.Random(1).sample(commits, min(SAMPLED_COMMITS, len(commits))):
        old, new = (by_address(entries_at(path, name, each), name) for each in (f"{sha}^", sha))
        parsed = old.keys() ^ new.keys()
        counts.update(parsed=len(parsed), told=len(told[at]), agreed=len(parsed & told[at]))
        if verbose and parsed != told[at]:
            print(
                f"  {sha[:9]} missed {[*parsed - told[at]][:4]}, extra {[*told[at] - parsed][:4]}"
            )
    return counts


def cpu_seconds():
    """Of this process and of git, the server's included."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measure(storage, server, served, name, path, verbose):
    served.link(name, path)
    fill(storage, awesome(name, entries_at(path, name, "HEAD")))
    source = CloneSource(server.url, nullcontext, largest_bytes=10**8, timeout=60)
    with storage.catalog() as db:
        (stored,) = lists_to_read(db, [name])
        start = cpu_seconds()
        (reading,) = read_histories(db, [stored], source, storage.data_dir / "clones")
        seconds = cpu_seconds() - start
        assert not reading.error, reading.error
        commits = list(plain_replay(path))
        counts = check_dates(db, stored.id, commits, verbose)
        counts += check_events(db, path, name, stored.id, commits, verbose)
        kinds = Counter(each.event.change for each in read_events(db, stored.id))
    print(f"{name}: {len(commits):,} commits in {seconds:.1f} s of CPU; {dict(kinds)}")
    report(counts)
    return counts


def report(counts):
    entries = counts["entries"]
    print(
        f"  {entries:,} dates: {counts['by_line'] / entries:.1%} agree by line,"
        f" {counts['by_url'] / entries:.1%} by URL, and {counts['later']} are later than the URL's."
        f" {counts['reformats']} reformats made {counts['reformat_events']} events."
        f" Sampled: {counts['parsed']} parsed, {counts['told']} told, {counts['agreed']} in both."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", nargs="+", metavar="OWNER/NAME=GIT_DIR")
    parser.add_argument("--data-dir", type=Path, help="keep the catalog here")
    parser.add_argument("--verbose", action="store_true", help="print each disagreement")
    options = parser.parse_args()
    total = Counter()
    with TemporaryDirectory() as folder, Server() as server:
        served = GitServer(server, Path(folder, "git"))
        storage = Storage(options.data_dir or Path(folder))
        for each in options.lists:
            total += measure(storage, server, served, *each.split("=", 1), options.verbose)
    print("All:")
    report(total)


if __name__ == "__main__":
    main()
