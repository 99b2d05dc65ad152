"""Measure the GitHub extractors on the real files in ../shared.

python -m tests.benchmarks.entries counts|speed|sample [--seed N] [--size N]
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from docutils.core import publish_parts

from crawler.extract.model import Repository
from crawler.github import build_page, read_repository, render_markdown, resolve_links
from crawler.github.pages import read_home_page
from crawler.github.parts import whole_parts

SHARED = Path(__file__).resolve().parents[3] / "shared"
SOURCE_HEADING = {
    ".md": re.compile(r" {0,3}(#{1,6}) (.*)"),
    ".org": re.compile(r"(\*+) (.*)"),
}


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


def sample(arguments):
    """Print entries beside their source, for a reader to label."""
    entries = [
        (item, source, link)
        for item, source, found in readmes()
        if item["is_list"]
        for link in found.readme.links
        if link.kind == "entry"
    ]
    print(f"{arguments.size} of {len(entries)} entries, seed {arguments.seed}")
    drawn = random.Random(arguments.seed).sample(entries, arguments.size)
    for number, (item, source, link) in enumerate(drawn, 1):
        print(f"\n{number}. {item['repo']}: {link.title} | {link.description}")
        print(f"   section: {' > '.join(link.section)}")
        for context, text in occurrences(source, Path(item["file"]).suffix, link):
            print(f"   under:   {' > '.join(context)}\n   source:  {text}")


def occurrences(source, suffix, link):
    """Where the source has the link's URL, found line by line without the extractor's help."""
    lines = source.splitlines()
    url = re.compile(re.escape(link.url) + r"(?![\w./#-])")
    above, fenced = [], False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        fenced ^= line.lstrip().startswith("```")
        heading = None if fenced else SOURCE_HEADING.get(suffix, re.compile("$^")).match(line)
        bullet = re.match(r"(\s*)[-*+] +(.*)", line.expandtabs(4))
        if heading and line:
            level, name = len(heading[1]), heading[2]
        elif line and re.fullmatch(r"={3,}|-{3,}", following):
            level, name = 1 if following[0] == "=" else 2, line
        elif bullet:
            level, name = 10 + len(bullet[1]) // 2, "* " + bullet[2]
        else:
            level = name = None
        if level:
            above = [parent for parent in above if parent[0] < level]
        if not fenced and url.search(line):
            wrapped = following if re.match(r"\s+[^\s*+-]", following) else ""
            text = f"{line.strip()} {wrapped.strip()}"
            if text.startswith("[![") and len(above) > 1:  # A badge: the entry is further up.
                text = above[-2][1]
            text = re.sub(r"https?://[^\s)>\]\"']+", "URL", text)
            yield [parent[1][:40] for parent in above], text
        if level:
            above.append((level, name.strip()))


def main():
    commands = {"counts": counts, "speed": speed, "sample": sample}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=int, default=200)
    arguments = parser.parse_args()
    if not SHARED.exists():
        sys.exit("This needs the real files in ../shared.")
    commands[arguments.command](arguments)


if __name__ == "__main__":
    main()
