"""Pages a second on copies of Python's documentation: us, stock Scrapy, spider-rs and wget2.

Our crawl is then run again, as a refresh with nothing changed.
Needs Debian's nginx, wget2 and python3.11-doc, and npm, which installs spider-rs into .tools.
"""

import argparse
import gzip
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from urllib.parse import urljoin

from tests.benchmarks.real_size import FLAT_OUT
from tests.benchmarks.speed import (
    OURS,
    PEERS,
    REFRESH,
    STOCK_SETTINGS,
    empty_files,
    print_speeds,
    timed_run,
)
from tests.harness import ROOT, Project, free_port
from tests.services import Nginx
from tests.standin import html

DOCS = Path("/usr/share/doc/python3.11/html")
NPM_PREFIX = ROOT / ".tools/spider-rs"
NPM_PACKAGES = ["@spider-rs/spider-rs@0.0.157", "@spider-rs/spider-rs-linux-x64-gnu@0.0.157"]


def build_site(root, copies):
    """Write the pages, plain and gzipped. Returns the paths that links lead to from the home."""
    # Outside links stay outside, but on a closed loopback port, whatever a peer makes of them.
    outside = f'="http://127.0.0.2:{free_port()}/'
    names = [f"copy-{number}" for number in range(copies)]
    pages = {"/": html(*(f"/{name}/index.html" for name in names))}
    for source in DOCS.rglob("*.html"):
        text = re.sub(r'="(?:https?|ftp|file):/+', outside, source.read_text())
        for name in names:
            # Marked, or a crawler that stores equal pages once would do a part of the work.
            marked = text.replace("</h1>", f" ({name})</h1>").replace("<title>", f"<title>{name}: ")
            pages[f"/{name}/{source.relative_to(DOCS)}"] = marked
    for path, text in pages.items():
        file = root / (path[1:] or "index.html")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        Path(f"{file}.gz").write_bytes(gzip.compress(text.encode(), compresslevel=6))
    return reachable(pages)


def reachable(pages):
    found, waiting = {"/"}, ["/"]
    while waiting:
        path = waiting.pop()
        hrefs = set(re.findall(r'<a [^>]*href="([^"#]+)', pages[path]))
        new = {link for href in hrefs if (link := urljoin(path, href)) in pages} - found
        found |= new
        waiting += new
    return found


def commands(project, url):
    stock = ["runspider", PEERS / "stock_site.py", "-a", f"url={url}", "-o", "pages.jsonl"]
    stock += [part for setting in STOCK_SETTINGS for part in ("-s", setting)]
    wget2 = ["--quiet", "--recursive", "--level=0", "--max-threads=32", "--compression=gzip"]
    wget2 += ["--no-hsts", "--no-hpkp", "--no-ocsp", "--reject-regex=/_(static|images|sources)/"]
    return {
        OURS: project.command("crawl", "site", seeds=url, **FLAT_OUT),
        "stock Scrapy": [sys.executable, "-m", "scrapy.cmdline", *stock],
        "spider-rs": ["node", PEERS / "with_spider_rs.js", url],
        "wget2": ["wget2", *wget2, url],
    }


def pages_stored(name, folder):
    if name == OURS:
        return len(Project(folder).export("pages"))
    return sum(1 for _ in folder.rglob("*.html"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=4)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", action="append", help="a program's name; may be repeated")
    options = parser.parse_args()
    if "spider-rs" in (options.only or ["spider-rs"]) and not NPM_PREFIX.exists():
        subprocess.run(["npm", "install", "--prefix", NPM_PREFIX, *NPM_PACKAGES], check=True)
    runs = defaultdict(list)
    notes = {}
    with tempfile.TemporaryDirectory() as scratch, Nginx(Path(scratch, "site")) as nginx:
        paths = build_site(nginx.root, options.copies)
        project = Project(Path(scratch, "project"))
        env = project.env | {"NODE_PATH": str(NPM_PREFIX / "node_modules")}
        for _ in range(options.runs):
            for name, command in commands(project, f"{nginx.url}/").items():
                if options.only and name not in options.only:
                    continue
                folder = Path(tempfile.mkdtemp(dir=scratch))
                # wget2 exits with 8 after any 404, and the documentation has a few broken links.
                code = None if name == "wget2" else 0
                runs[name].append(timed_run(name, command, env, folder, code))
                missed = paths - {path for path, gzipped in nginx.take_served() if gzipped}
                assert not missed, f"{name} did not fetch {len(missed)} gzipped: {min(missed)}"
                stored = pages_stored(name, folder)
                assert stored >= len(paths), f"{name} stored {stored} of {len(paths)} pages"
                if name == OURS:
                    runs[REFRESH].append(timed_run(name, command, env, folder))
                    notes[REFRESH] = f"{len(nginx.take_served()):,} sent again"
                notes[name] = f"{empty_files(folder) / 1e6:.0f} MB"
    print_speeds(len(paths), runs, notes)


if __name__ == "__main__":
    main()
