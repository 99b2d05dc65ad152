"""A list's files on disk, and what git knows of them."""

import os
import subprocess
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from crawler.audit.links import LINE_END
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
    """The git repository that holds a file, or else the file's folder. Paths are from its root."""

    def __init__(self, file: Path) -> None:
        folder = file.parent.resolve()
        top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
        self.is_git = top is not None
        self.root = top or folder

    def paths_of(self, file: Path) -> list[str]:
        """Return a file's path and, if it is a symbolic link, the path that it leads to."""
        places = dict.fromkeys((file.parent.resolve() / file.name, file.resolve()))
        return [Path(os.path.relpath(place, self.root)).as_posix() for place in places]

    def exists(self, path: str) -> bool:
        # Unlike Path's, this does not raise for a name that is too long.
        return os.path.exists(self.root / path)  # noqa: PTH110

    def text(self, path: str) -> str:
        return read_text(self.root / path)

    def repos(self, hosts: Collection[str]) -> list[str]:
        """Return the OWNER/NAME that the checkout has on GitHub, and that of a fork's parent."""
        urls = (self.git("remote", "get-url", remote) for remote in ("origin", "upstream"))
        names = [name for url in urls if (name := repo_name(url, hosts))]
        return names or os.environ.get("GITHUB_REPOSITORY", "").split()

    @cached_property
    def default_branch(self) -> str:
        """The branch that the work in hand will be merged into, as far as we can tell."""
        of_origin = self.git("symbolic-ref", "--short", "refs/remotes/origin/HEAD").strip()
        if known := os.environ.get("GITHUB_BASE_REF") or of_origin.removeprefix("origin/"):
            return known
        names = {ref.rpartition("/")[2] for ref in self.git("show-ref").split()}
        return "master" if "master" in names and "main" not in names else "main"

    def fork_point(self, ref: str) -> "FilesAtCommit":
        """Return the commit at which the work in hand left `ref`."""
        if not self.is_git:
            raise BadUsage(f"--changed-since needs a git checkout, and {self.root} is none.")
        commit_id = self.git("merge-base", "--end-of-options", ref, "HEAD").strip()
        if not commit_id:
            raise BadUsage(
                f"git finds no commit that '{ref}' and HEAD share. "
                "If the clone is shallow, fetch more of it."
            )
        return FilesAtCommit(self, commit_id)

    def git(self, *words: str, stdin: str = "") -> str:
        """Return what git prints, or "" if it fails."""
        if not self.is_git:
            return ""
        try:
            done = subprocess.run(
                ["git", *words], cwd=self.root, input=os.fsencode(stdin), capture_output=True
            )
        except (FileNotFoundError, ValueError):
            return ""
        return "" if done.returncode else done.stdout.decode(errors="replace")


class FilesAtCommit:
    """A checkout's files as they were at one commit."""

    def __init__(self, checkout: Checkout, commit_id: str) -> None:
        self._git = checkout.git
        self._id = commit_id
        listing = self._git("ls-tree", "-r", "-t", "-z", "--name-only", commit_id)
        self._paths = {".", *listing.split("\0")}

    def exists(self, path: str) -> bool:
        return path in self._paths

    def text(self, path: str) -> str:
        """Return a file's text, through any symbolic link, or "" if it was not there."""
        output = self._git("cat-file", "--batch", "--follow-symlinks", stdin=f"{self._id}:{path}\n")
        header, _, content = output.partition("\n")
        return content[:-1] if " blob " in header else ""

    def path_then(self, paths: Sequence[str]) -> str:
        """Return the path that a file had before any rename, given those that it has now."""
        for path in paths:
            if self.exists(path):
                return path
        fields = self._git("diff", "--name-status", "-M", "--diff-filter=R", "-z", self._id)
        names = fields.split("\0")
        old_paths = dict(zip(names[2::3], names[1::3], strict=True))
        return old_paths.get(paths[-1], paths[0])


def added_lines(old_text: str, new_text: str) -> set[int]:
    """Return the numbers of the lines that are new or edited. A line that only moved is neither."""
    old = _stripped_lines(old_text)
    new = _stripped_lines(new_text)
    surplus = Counter(new) - Counter(old)
    repeated = {line for line, count in (Counter(old) | Counter(new)).items() if count > 1}
    # Equal lines, such as the badges of entries, are told apart by the unique line above them.
    old_places = Counter(_with_line_above(old, repeated))
    is_in_place = []
    for place in _with_line_above(new, repeated):
        is_in_place.append(old_places[place] > 0)
        old_places[place] -= 1
    added = set()
    for index in sorted(range(len(new)), key=is_in_place.__getitem__):
        if surplus[new[index]] > 0:
            surplus[new[index]] -= 1
            added.add(index + 1)
    return added


def _with_line_above(lines: list[str], repeated: set[str]) -> Iterator[tuple[str, str]]:
    unique_line = ""
    for line in lines:
        yield line, unique_line
        if line not in repeated:
            unique_line = line


def _stripped_lines(text: str) -> list[str]:
    return [line.strip() for line in LINE_END.split(text.removeprefix("\ufeff"))]
