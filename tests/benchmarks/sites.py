"""Crawls Python's documentation beside `wget -r`, and a blog with and without the filters.

Needs Debian's nginx, wget and python3.11-doc.
"""

import re
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.harness import Project, environment, free_port
from tests.services import wait_until
from tests.standin import Server, worlds

DOCS = "/usr/share/doc/python3.11/html"
NGINX = """
daemon off; pid nginx.pid; error_log error.log; events {{}}
http {{ include /etc/nginx/mime.types; access_log access.log; gzip on;
        server {{ listen 127.0.0.1:{port}; root {root}; }} }}
"""
FAST = {"CONCURRENT_REQUESTS_PER_DOMAIN": 8, "PAGE_PROCESSOR_WORKERS": None}
UNFILTERED_LIMIT = 20_000


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def documentation(folder):
    port = free_port()
    url, log = f"http://127.0.0.1:{port}", folder / "access.log"
    (folder / "nginx.conf").write_text(NGINX.format(port=port, root=DOCS))
    project = Project(folder / "docs")
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf"]) as nginx:
        try:
            wait_until(lambda: is_listening(port))
            print(project.crawl_site(url, **FAST).err)
            our_requests = len(log.read_text().splitlines())
            subprocess.run(["wget", "-q", "-r", "-l", "inf", url], cwd=folder, env=environment())
        finally:
            nginx.terminate()
    saved = folder / f"127.0.0.1:{port}"
    theirs = {f"/{path.relative_to(saved)}" for path in saved.rglob("*.html")}
    ours = {
        re.sub("/$", "/index.html", p["url"].removeprefix(url)) for p in project.export("pages")
    }
    their_requests = len(log.read_text().splitlines()) - our_requests
    print(f"We: {len(ours)} in {our_requests} requests. wget: {len(theirs)} in {their_requests}.")
    print(f"Only ours: {sorted(ours - theirs)}\nOnly wget's: {sorted(theirs - ours)}\n")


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
    with tempfile.TemporaryDirectory() as scratch:
        documentation(Path(scratch))
        blog(Path(scratch))
