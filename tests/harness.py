"""Runs the real commands, in a folder of their own, against loopback servers."""

import gzip
import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from pathlib import Path

from crawler.export.records import read_records
from crawler.storage import Storage
from tests.forking import ForkServer
from tests.standin import Reply, html

ROOT = Path(__file__).resolve().parent.parent
FAST = {
    "DOWNLOAD_DELAY": 0,
    "ADAPTIVE_THROTTLE_ENABLED": False,
    "RETRY_DELAY": 0.05,
    "PAGE_PROCESSOR_WORKERS": 1,
}
VOLATILE = {"fetched_at", "first_seen", "listed_at", "html_sha256", "found_on"}
FORKS = ForkServer()
TIMEOUT = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**extra):
    """One in which nothing can reach the real GitHub, or a proxy of the machine's."""
    closed = f"http://127.0.0.1:{free_port()}"
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and not name.startswith(("GITHUB_", "AWS_", "MAKE"))
    }
    kept.pop("PYTHONDONTWRITEBYTECODE", None)
    return kept | {"GITHUB_URL": closed, "GITHUB_API_URL": closed} | extra


def read_at_start(env):
    return {name: env[name] for name in env if name.startswith(("PYTHON", "SSL_", "LC_", "LANG"))}


def gaps(visits):
    return [later.time - earlier.time for earlier, later in pairwise(visits)]


@dataclass
class Ended:
    code: int
    out: str
    err: str

    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def checked(self, code):
        assert code is None or self.code == code, f"exit {self.code}:\n{self.err}"
        return self


class Running:
    def __init__(self, command, folder, env, name):
        self._out, self._err = folder / f"{name}.out", folder / f"{name}.err"
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )

    @property
    def err(self):
        return self._err.read_text()

    def wait(self, code=None, timeout=TIMEOUT):
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"still running after {timeout} s:\n{self.err}") from None
        return Ended(self.process.returncode, self._out.read_text(), self.err).checked(code)

    def signal(self, number):
        self.process.send_signal(number)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


class Project:
    """Upper-case keywords are settings, and lower-case ones are spider arguments."""

    def __init__(self, folder, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.data = folder, folder / "data"
        self.settings = FAST | {name: value for name, value in settings.items() if value}
        self.env = environment(SCRAPY_SETTINGS_MODULE="crawler.settings", PYTHONPATH=str(ROOT))
        self.prefix = []
        self._started = []

    def use(self, github):
        self.settings |= {"GITHUB_URL": github.url, "GITHUB_API_URL": github.api_url}
        self.env["GITHUB_TOKEN"] = github.token
        return self

    def command(self, *words, **options):
        command = [*self.prefix, sys.executable, "-m", "scrapy.cmdline", *map(str, words)]
        for name, value in (self.settings | options).items():
            if value is not None:
                command += ["-s" if name.isupper() else "-a", f"{name}={value}"]
        return command

    def start(self, *words, **options):
        name = f"run-{len(self._started)}"
        self._started.append(Running(self.command(*words, **options), self.folder, self.env, name))
        return self._started[-1]

    def run(self, *words, code=0, **options):
        if self._can_fork():
            ended = self._run_in_fork(*words, **options).checked(code)
        else:
            ended = self.start(*words, **options).wait(code)
        assert "Traceback" not in ended.err, ended.err
        return ended

    def _can_fork(self):
        """A fork is too late for a wrapper, or for what Python reads as it starts."""
        is_alone = threading.current_thread() is threading.main_thread()
        usual = read_at_start(environment(PYTHONPATH=str(ROOT)))
        return is_alone and not self.prefix and read_at_start(self.env) == usual

    def _run_in_fork(self, *words, **options):
        out = self.folder / "run.out"
        err = self.folder / "run.err"
        _python, _option, _module, *words = self.command(*words, **options)
        try:
            code = FORKS.run(words, self.folder, self.env, out, err, TIMEOUT)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {TIMEOUT} s:\n{err.read_text()}") from None
        return Ended(code, out.read_text(), err.read_text())

    def crawl(self, seeds=None, **options):
        return self.run("crawl", "awesome_lists", seeds=seeds, **options)

    def crawl_site(self, seeds, **options):
        return self.run("crawl", "site", seeds=seeds, **options)

    def export(self, kind):
        """What `export` prints, less the second that it takes to start."""
        storage = self.storage()
        with storage.existing_catalog() as catalog:
            return list(read_records(kind, storage, catalog))

    def storage(self):
        return Storage(self.data, self.settings.get("DATABASE_URL"))

    def repos(self):
        return {record["repo"]: record for record in self.export("repos")}

    def outcomes(self, base=""):
        return {record["url"].removeprefix(base): record for record in self.export("outcomes")}

    def snapshot(self, *kinds):
        """The exports, less what differs between two correct crawls."""
        return {
            kind: [
                {name: value for name, value in record.items() if name not in VOLATILE}
                for record in self.export(kind)
            ]
            for kind in kinds or ("repos", "links", "outcomes")
        }

    def raw_pages(self):
        """The HTML of every file in the store by hash, having checked that its name is that."""
        pages = {}
        for path in (self.data / "pages").rglob("*"):
            if path.is_file():
                content = path.read_bytes()
                html = gzip.decompress(content) if path.suffix == ".gz" else content
                sha256 = hashlib.sha256(html).hexdigest()
                name = path.relative_to(self.data / "pages").as_posix().removesuffix(".gz")
                assert name == f"{sha256[:2]}/{sha256}.html"
                pages[sha256] = html
        return pages

    def close(self):
        for running in self._started:
            running.kill()


def assert_same(snapshot, expected):
    """Names the first record that differs, which a diff of thousands of lines would bury."""
    assert snapshot.keys() == expected.keys()
    for kind in expected:
        for found, wanted in zip_longest(snapshot[kind], expected[kind]):
            assert found == wanted, f"in {kind}:\nfound    {found}\nexpected {wanted}"


def listing(*names, section="Tools"):
    """A list's README with an entry for each repository."""
    entries = "".join(f"- [{n}](https://github.com/{n}) - About {n}.\n" for n in names)
    return f"# Awesome things\n\n## {section}\n\n{entries}"


def add_list(github, name, *members):
    """Add a list, and any of its members that the stand-in doesn't know."""
    for member in members:
        if not github.find(member) and member.lower() not in github.removed:
            github.add(member, f"# {member}\n")
    return github.add(name, listing(*members), topics=["awesome", "awesome-list"])


def add_pages(server, count, **reply):
    """Add a home page that links to `count` others, and return their paths."""
    paths = [f"/page-{number}" for number in range(count)]
    server.pages["/"] = html(*paths)
    server.pages |= {path: Reply(html(title=path), **reply) for path in paths}
    return paths


def robots(text, **reply):
    return Reply(text, content_type="text/plain", **reply)
