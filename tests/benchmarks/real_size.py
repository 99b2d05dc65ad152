"""A stand-in GitHub whose project pages are saved real ones, renamed and linked to each other."""

import gzip
import json
import random
import re
import sys

from tests.harness import listing
from tests.standin import SHARED, Reply

SEED = "bench/root"
PER_LIST = 100
FLAT_OUT = {
    "CONCURRENT_REQUESTS": 32,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
    "PAGE_PROCESSOR_WORKERS": None,
}
LINK = re.compile(rb"https://github\.com/(?!bench/)[\w-]+/[\w.-]+")


def templates():
    """The saved pages of about 300 to 400 KB, in the layouts of 2024 on."""
    folder = SHARED / "github-pages"
    if not folder.is_dir():
        sys.exit(f"This benchmark needs the saved pages in {folder}.")
    return [
        (entry["repo"].encode(), str(entry["repository_id"]).encode(), page)
        for entry in json.loads((folder / "index.json").read_bytes())
        if entry["kind"] == "repo"
        and entry["date"] >= "2024"
        and 290_000 < len(page := (folder / entry["file"]).read_bytes()) < 420_000
    ]


def fill(github, count, level=6):
    """Add `count` projects under lists of 100. Returns every page's path."""
    rng, shapes = random.Random(1), templates()
    names = [f"bench/project-{number}" for number in range(count)]
    lists = [f"bench/awesome-{start}" for start in range(0, count, PER_LIST)]
    github.add(SEED, listing(*lists), topics=["awesome-list"])
    for index, name in enumerate(lists):
        github.add(name, listing(*names[index * PER_LIST :][:PER_LIST]))
    for number, name in enumerate(names):
        old_name, old_id, page = shapes[number % len(shapes)]
        page = re.sub(re.escape(old_name) + rb"(?![\w-])", name.encode(), page)
        page = page.replace(old_id, b"%d" % (number + 1))
        page = LINK.sub(lambda _: f"https://github.com/{rng.choice(names)}".encode(), page)
        body = gzip.compress(page, level)
        github.pages[f"/{name}"] = Reply(body, headers={"Content-Encoding": "gzip"})
    return [f"/{name}" for name in (SEED, *lists, *names)]
