"""Crawls a docsify site, edits it, and crawls it again: are the pages, text and changes right?

Needs Chromium, the render extra, and npm, which fetches docsify. Takes docsify's version.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from tests.harness import Project
from tests.standin import Reply, Server

PAGES = 20
SHELL = """<!doctype html><html><head><meta charset="utf-8"><title>Manual</title>
<link rel="stylesheet" href="/theme.css"></head><body><div id="app"></div>
<script>window.$docsify = {name: "Manual", loadSidebar: true, subMaxLevel: 2}</script>
<script src="/docsify.min.js"></script><script src="/plugins/search.min.js"></script>
</body></html>"""


def serve_docsify(server, folder, version):
    subprocess.run(["npm", "pack", "--silent", f"docsify@{version}"], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("docsify-*.tgz"))) as package:
        for name in ("docsify.min.js", "plugins/search.min.js"):
            script = package.extractfile(f"package/lib/{name}").read()
            server.pages[f"/{name}"] = Reply(script, content_type="text/javascript")


def code_of(name):
    return f'def read():\n    return "<{name}>" and 1 < 2'


def source_of(name, edition):
    return (
        f"# About {name}\n\nThis is edition {edition} of the café's page on {name}. "
        "See the [start](/README.md), and a [section](/topic-1.md#example) of another page.\n\n"
        f"## Example\n\n```python\n{code_of(name)}\n```\n\n"
        f"| Key | Value |\n|---|---|\n| name | {name} |\n"
    )


def publish(server, editions, listed):
    server.pages = {path: reply for path, reply in server.pages.items() if ".md" not in path}
    files = {name: source_of(name, edition) for name, edition in editions.items()}
    files["_sidebar"] = "".join(f"- [{name}](/{name}.md)\n" for name in listed)
    for name, text in files.items():
        server.pages[f"/{name}.md"] = Reply(text, content_type="text/markdown; charset=utf-8")


def crawl(project, server, editions, **options):
    server.log.clear()
    began = time.monotonic()
    ended = project.start("crawl", "site", seeds=server.url, **options).wait(0, 900)
    print(f"{ended.err}{time.monotonic() - began:.0f} s, {len(server.log)} requests")
    lines = project.run("export", "documents").out.splitlines()
    found = {each["url"]: each["markdown"] for each in map(json.loads, lines)}
    urls = {name: f"{server.url}/#/{name}".removesuffix("#/README") for name in editions}
    right = [
        name
        for name, edition in editions.items()
        if f"edition {edition} of the café's page on {name}." in (text := found.get(urls[name], ""))
        and code_of(name) in text
        and "| name" in text
        and "[topic-7]" not in text
    ]
    print(f"Right text, code and table, with no sidebar: {len(right)} of {len(editions)} pages.")
    print(f"Pages that should not be there: {sorted(set(found) - set(urls.values()))}\n")


def main(folder, version):
    with Server() as server:
        server.pages["/"] = Reply(SHELL, headers={"ETag": '"shell"'})
        serve_docsify(server, folder, version)
        names = [f"topic-{n}" if n < 15 else f"guide/topic-{n}" for n in range(1, PAGES)]
        editions = dict.fromkeys(["README", *names], 1)
        publish(server, editions, listed=editions)
        project = Project(folder / "project")
        print("Without rendering")
        print(project.crawl_site(server.url).err)
        print("With render=auto")
        crawl(project, server, editions, render="auto")
        editions |= dict.fromkeys([*names[:5], "new-1", "new-2"], 2)
        listed = list(editions)
        for name in names[-2:]:
            del editions[name]
        publish(server, editions, listed)
        print("After 5 edits, 2 deletions and 2 additions")
        crawl(project, server, editions, render="auto")
        print("At the default pace, into a new catalog")
        pace = {"DOWNLOAD_DELAY": None, "ADAPTIVE_THROTTLE_ENABLED": None}
        crawl(Project(folder / "paced"), server, editions, render="auto", **pace)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), version=sys.argv[1] if sys.argv[1:] else "5")
