"""Fetches a list's repository with git, and reads its commits as changed lines.

The clone is bare and has no configuration, so nothing in it is checked out or run.
"""

import os
import re
import signal
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from crawler.errors import CrawlerError
from crawler.text import clean

BRANCH = "refs/heads/list"
FETCH_SECONDS = 600
# The changed lines of all commits. The largest real lists have a tenth of this.
LARGEST_LOG = 200_000_000
LONGEST_SUBJECT = 200
SYMLINK = "120000"
OPTIONS = (
    # A redirect could lead to another host.
    "http.followRedirects=false",
    "core.quotePath=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
# The user's own configuration could rewrite the URL, send credentials, or change what `log` prints.
ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "http:https",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
HTTP_STATUS = re.compile(r"returned error: (\d{3})")
# What git and GitHub write in a merge's subject names the contributor's account.
MERGE = re.compile(
    r'(?:Revert ")?Merge (?:pull request #\d+|(?:remote-tracking )?branch(?:es)?\b|(?=\S+[/:]))'
)
# A sign-off, an e-mail address, or an account's @name. An npm package's @scope/name is none.
PERSON = re.compile(
    r"\b[\w-]+-by:.*|<?[\w.+-]{1,64}@[\w-]+\.[a-z][\w.-]*>?"
    r"|(?:\b(?:by|from|thanks(?: to)?) )?(?<!\w)@[\w-]+(?:'s)?(?![\w/-])",
    re.IGNORECASE,
)


class CloneFailed(CrawlerError):
    """One list's repository can't be fetched or read."""


class CloneRateLimited(CloneFailed):
    """The server asked us to slow down, so no other list should be tried now."""


class Hunk(NamedTuple):
    """Lines that a commit replaced. The starts count from 0."""

    old_start: int
    new_start: int
    removed: list[str]
    added: list[str]


class Commit(NamedTuple):
    """A commit of the default branch. A merge has all that it brought."""

    id: str
    # When it was committed, in seconds since the epoch.
    time: int
    subject: str
    # By path.
    hunks: dict[str, list[Hunk]]


class Clone:
    """A repository's default branch, in an empty `folder` that may grow to `largest` bytes."""

    def __init__(self, url: str, folder: Path, largest: int, timeout: float) -> None:
        self._url = url
        self._folder = folder
        self._largest = largest
        self._timeout = timeout
        self._run("init", "--bare", "--template=")

    def remote_head(self) -> str:
        return self._run_remote("ls-remote", self._url, "HEAD").partition("\t")[0]

    def fetch(self, depth: int | None = None) -> None:
        """Fetch the newest `depth` commits, or all. Those that are here are not sent again."""
        options = ["--quiet", "--no-tags", "--no-recurse-submodules"]
        if depth:
            options.append(f"--depth={depth}")
        elif (self._folder / "shallow").exists():
            options.append("--unshallow")
        self._run_remote("fetch", *options, self._url, f"+HEAD:{BRANCH}")

    def commit_ids(self) -> list[str]:
        """Return the branch's own commits, newest first."""
        return self._run("rev-list", "--first-parent", BRANCH).split()

    def has(self, commit: str) -> bool:
        """Tell whether a commit is in the branch, be it only through a merge."""
        return commit in self._run("rev-list", BRANCH)

    def start_at(self, commit: str) -> None:
        """Make `commit` the first, as if it had added every line that it holds."""
        with (self._folder / "shallow").open("a") as shallow:
            shallow.write(f"{commit}\n")

    def files(self) -> dict[str, str]:
        """Map each path of the newest commit to itself or, for a symbolic link, to its target."""
        files = {}
        for line in self._run("ls-tree", "-r", "-z", BRANCH).split("\0")[:-1]:
            details, _, path = line.partition("\t")
            files[path] = path
            if details.startswith(SYMLINK) and "readme" in path.lower():
                target = self.read_blob(details.split()[-1])
                files[path] = os.path.normpath(Path(path).parent / target)
        return files

    def deleted_files(self) -> dict[str, str]:
        """Map each path that was deleted or renamed to the id of its last content, newest first."""
        options = ("--raw", "--no-abbrev", "--diff-filter=D", "--format=", "-z")
        fields = self._run("log", "--first-parent", "-m", "--no-renames", *options, BRANCH)
        deleted: dict[str, str] = {}
        for blob, path in re.findall(r":1[02]0\d+ \d+ (\w+) \w+ D\0([^\0]+)", fields):
            deleted.setdefault(path, blob)
        return deleted

    def read(self, path: str) -> str:
        return self.read_blob(f"{BRANCH}:{path}")

    def read_blob(self, blob: str) -> str:
        return self._run("cat-file", "blob", blob)

    def log(self, paths: Iterable[str]) -> Iterator[Commit]:
        """Yield the commits that changed these files, oldest first."""
        diffs = ("-p", "-U0", "--text", "--no-prefix", "--no-renames", "--no-ext-diff")
        # Indenting the message keeps its lines from being read as a diff's.
        options = ("--first-parent", "-m", "--reverse", "--format=commit %H %ct%n%w(0,1,1)%B")
        yield from _commits(self._lines("log", *options, *diffs, BRANCH, "--", *paths))

    def _run(self, *words: str) -> str:
        return "".join(self._lines(*words))

    def _lines(self, *words: str) -> Iterator[str]:
        """Run a git command on the clone, and yield what it prints."""
        with self._start(words, subprocess.PIPE, subprocess.DEVNULL) as git:
            assert git.stdout
            allowed = LARGEST_LOG
            while line := git.stdout.readline(allowed):
                allowed -= len(line)
                if not allowed:
                    git.kill()
                    raise CloneFailed(f"its changes are over {LARGEST_LOG // 10**6} MB of text")
                yield line.decode(errors="replace")
        if git.returncode:
            raise CloneFailed(f"git {words[0]} can't read it")

    def _run_remote(self, *words: str) -> str:
        """Run a git command that makes requests, within the limits of size and time."""
        deadline = time.monotonic() + FETCH_SECONDS
        with TemporaryFile() as output, self._start(words, output, output) as git:
            try:
                while git.returncode is None:
                    with suppress(subprocess.TimeoutExpired):
                        git.wait(0.1)
                    if self._size() > self._largest:
                        megabytes = self._largest // 10**6
                        raise CloneFailed(f"it is over {megabytes:,} MB (see --max-size)")
                    if time.monotonic() > deadline:
                        raise CloneFailed(f"it was not fetched in {FETCH_SECONDS // 60} minutes")
            finally:
                if git.returncode is None:
                    os.killpg(git.pid, signal.SIGKILL)
            output.seek(0)
            printed = output.read(10_000).decode(errors="replace")
        if git.returncode:
            raise _refusal(printed)
        return printed

    def _start(
        self, words: Iterable[str], stdout: int | IO[bytes], stderr: int | IO[bytes]
    ) -> subprocess.Popen[bytes]:
        options = (*OPTIONS, "http.lowSpeedLimit=1", f"http.lowSpeedTime={self._timeout:.0f}")
        # Certificates and proxies are set by the environment, so those settings stay.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith("GIT_SSL_")
        }
        return subprocess.Popen(
            ["git", *(word for option in options for word in ("-c", option)), *words],
            env=inherited | ENVIRONMENT | {"GIT_DIR": str(self._folder)},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            # So that its helpers can be stopped with it.
            start_new_session=True,
        )

    def _size(self) -> int:
        size = 0
        for path in self._folder.glob("objects/*/*"):
            with suppress(FileNotFoundError):
                size += path.stat().st_size
        return size


def _refusal(printed: str) -> CloneFailed:
    """Word why a request failed. git has one exit code for all, so only its text can tell."""
    status = HTTP_STATUS.search(printed)
    if status and status[1] == "429":
        return CloneRateLimited("the server limits our rate (HTTP 429)")
    if status and status[1].startswith("3"):
        return CloneFailed("it has moved. Crawl again to learn its new name")
    if "could not read Username" in printed or "not found" in printed:
        return CloneFailed("the clone was refused: the repository is private or gone")
    reason = clean(printed.strip().rpartition("\n")[2]).removeprefix("fatal: ")
    return CloneFailed(f"the clone failed: {reason[:LONGEST_SUBJECT].rstrip('.')}")


def _commits(lines: Iterator[str]) -> Iterator[Commit]:
    """Parse what `Clone.log` asks git for."""
    header: list[str] = []
    message: list[str] = []
    hunks: dict[str, list[Hunk]] = {}
    path = ""
    # The added line ends the last commit.
    for line in chain(lines, ["commit "]):
        if line.startswith("commit "):
            if header:
                moment = int(header[2]) if header[2:] else 0
                yield Commit(header[1], moment, _subject(message), hunks)
            header = line.split()
            message = []
            hunks = {}
        elif line.startswith(" "):
            message.append(line)
        elif line.startswith(("--- ", "+++ ")) and line[4:] != "/dev/null\n":
            path = line[4:].rstrip("\t\n")
        elif numbers := HUNK.match(line):
            hunks.setdefault(path, []).append(_hunk(numbers, lines))


def _hunk(numbers: re.Match[str], lines: Iterator[str]) -> Hunk:
    old_line, old_count, new_line, new_count = (int(number or 1) for number in numbers.groups())
    changed: list[str] = []
    while len(changed) < old_count + new_count:
        line = next(lines, "")
        if not line.startswith("\\"):  # "\ No newline at end of file"
            changed.append(line[1:].rstrip("\r\n"))
    # A range with no lines is numbered by the line before it.
    return Hunk(
        old_start=old_line - bool(old_count),
        new_start=new_line - bool(new_count),
        removed=changed[:old_count],
        added=changed[old_count:],
    )


def _subject(message: list[str]) -> str:
    """Return the line of a commit's message that says what it did, less the people named."""
    subject, *body = [line for line in map(clean, message) if line] or [""]
    if merge := MERGE.match(subject):
        # GitHub puts a pull request's title on the next line.
        has_title = body and subject.startswith("Merge pull request")
        subject = body[0] if has_title else merge[0]
    return clean(PERSON.sub("", subject[:LONGEST_SUBJECT]))
