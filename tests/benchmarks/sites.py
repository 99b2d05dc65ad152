"""Whether real sites give the right pages, text and changes, and what the filters save on a blog.

    python -m tests.benchmarks.sites [python] [mkdocs] [wordpress] [blog]

Needs MkDocs (on the PATH, or named by $MKDOCS), and Debian's nginx, wget, python3.11-doc,
wordpress, wordpress-theme-twentytwentythree, php-cli, php-mysql, php-xml and mariadb-server.
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.real_sites import SITES
from tests.harness import Project
from tests.standin import Server, worlds

FAST = {"CONCURRENT_REQUESTS_PER_DOMAIN": 8, "PAGE_PROCESSOR_WORKERS": None}
UNFILTERED_LIMIT = 20_000


def real_site(site, folder):
    project = Project(folder / "project")

    def crawl():
        print(
            project.start("crawl", "site", seeds=site.url, **FAST, **dict(site.settings))
            .wait(0, 900)
            .err
        )

    def by_path(records):
        return {record["url"].removeprefix(site.url): record for record in records}

    with site.served(folder):
        crawl()
        exported = project.start("export", "documents").wait(0, 900).records()
        check_pages_and_text(site, by_path(exported))
        crawl()
        # nginx's validators count whole seconds.
        time.sleep(1)
        edited, deleted, added = site.change()
        crawl()
    changes = project.run("changes", "--json").records()
    for name, expected in {"changed": edited, "gone": deleted, "added": added}.items():
        told = set(by_path(each for each in changes if each["change"] == name))
        print(f"{name}: {len(told & expected)} of {len(expected)}; also {sorted(told - expected)}")


def check_pages_and_text(site, documents):
    expected = site.pages()
    found = expected.keys() & documents.keys()
    print(f"Pages: {len(found)} of {len(expected)}; missing {sorted(expected.keys() - found)}")
    print(f"Other pages: {sorted(documents.keys() - found)}")
    texts = {path: unindented(documents[path]["markdown"]) for path in found}
    kept = [unindented(piece) in texts[path] for path in found for piece in expected[path]]
    cluttered = [path for path in found if any(each in texts[path] for each in site.furniture)]
    print(f"Pieces of text kept: {sum(kept):,} of {len(kept):,}")
    print(f"Pages with menus or footers in their text: {sorted(cluttered)}\n")


def unindented(text):
    """Markdown indents the code in a list or a quotation."""
    return "\n".join(line.lstrip("> ").rstrip() for line in text.strip().splitlines())


def blog(folder):
    with Server() as server:
        posts = set(worlds.blog(server, 1000))
        for name, settings in {
            "With the filters": {},
            "Without": {"CRAWL_FILTERS": "", "CLOSESPIDER_PAGECOUNT": UNFILTERED_LIMIT},
        }.items():
            server.log.clear()
            project = Project(folder / name)
            print(
                project.start("crawl", "site", seeds=server.url, **FAST, **settings)
                .wait(0, 900)
                .err
            )
            found = {page["url"].removeprefix(server.url) for page in project.export("pages")}
            print(f"{name}: {len(posts & found)} of 1000 posts, {len(server.log):,} requests\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or [*SITES, "blog"]:
        print(f"== {name}")
        with tempfile.TemporaryDirectory() as scratch:
            blog(Path(scratch)) if name == "blog" else real_site(SITES[name](), Path(scratch))
