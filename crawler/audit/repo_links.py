"""Take apart a link to a repository, repairing nothing."""

import re
from collections.abc import Collection
from typing import NamedTuple

from crawler.urls.github import repo_name


class RepoLink(NamedTuple):
    """A URL in three parts, which join to give it back."""

    before: str
    name: str
    after: str

    def renamed(self, name: str) -> str:
        return f"{self.before}{name}{self.after}"

    @property
    def inner(self) -> str:
        """The path and query within the repository; empty for its home page."""
        inner = self.after.partition("#")[0].removeprefix(".git")
        return inner if inner.partition("?")[0].strip("/") else ""


def split_repo_link(url: str, hosts: Collection[str]) -> RepoLink | None:
    if not (name := repo_name(url, hosts)):
        return None
    found = re.search(rf"(?<=[/:]){'/+'.join(map(re.escape, name.split('/')))}", url)
    return RepoLink(url[: found.start()], name, url[found.end() :]) if found else None
