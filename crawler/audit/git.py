"""A list's files on disk, and what git knows of them."""

import os
import subprocess
from collections.abc import Collection
from pathlib import Path

from crawler.errors import BadUsage
from crawler.github.lookups import MARKDOWN_SUFFIXES
from crawler.urls.github import repo_name

# Ten times what GitHub shows of a README.
LARGEST_FILE = 5_000_000


def read_text(path: Path) -> str:
    """Read a file with its line ends and any BOM, so that it can be written back byte for byte."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise BadUsage(f"{path} is larger than {LARGEST_FILE // 10**6} MB.")
        text = path.read_bytes().decode()
    except OSError as error:
        raise BadUsage(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadUsage(f"{path}:{line} is not UTF-8. Save the file as UTF-8.") from error
    if "\0" in text:
        raise BadUsage(f"{path} holds NUL bytes, as UTF-16 does. Save the file as UTF-8.")
    return text


def is_markdown(path: str | Path) -> bool:
    return Path(path).suffix.lower() in MARKDOWN_SUFFIXES


class Checkout:
    """The git repository that holds a file, or else the file's folder."""

    def __init__(self, file: Path, hosts: Collection[str]) -> None:
        folder = file.parent.resolve()
        top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
        self.is_git = top is not None
        self.root = top or folder
        origin = self._git("remote", "get-url", "origin") if top else None
        # OWNER/NAME on GitHub, if we can tell.
        self.repo = repo_name(origin or "", hosts)

    def path_of(self, file: Path) -> str:
        return Path(os.path.relpath(file.parent.resolve() / file.name, self.root)).as_posix()

    def fork_point(self, ref: str) -> str:
        """Return the commit at which the work in hand left `ref`."""
        if not self.is_git:
            raise BadUsage(f"--changed-since needs a git checkout, and {self.root} is none.")
        if not (commit := self._git("merge-base", "--end-of-options", ref, "HEAD")):
            raise BadUsage(
                f"git finds no commit that '{ref}' and HEAD share. "
                "If the clone is shallow, fetch more of it."
            )
        return commit.strip()

    def text_at(self, commit: str, path: str) -> str:
        """Return a file as a commit had it, or "" if it was not there."""
        return self._git("show", f"{commit}:{path}") or ""

    def deleted_since(self, commit: str) -> set[str]:
        names = self._git("diff", "--name-only", "--no-renames", "--diff-filter=D", "-z", commit)
        return set(filter(None, (names or "").split("\0")))

    def _git(self, *words: str) -> str | None:
        try:
            done = subprocess.run(["git", *words], cwd=self.root, capture_output=True, check=False)
        except FileNotFoundError:
            return None
        return None if done.returncode else done.stdout.decode(errors="replace")
