"""On GitHub, every link is reduced to its repository."""

from collections.abc import Iterable
from urllib.parse import quote

from crawler.engine.frontier.rows import NewRow, Row
from crawler.github.keys import sub_page_key
from crawler.scope.base import BLOCKED, Scope, within
from crawler.urls.github import blob_file, repo_name, topic_name
from crawler.urls.origins import host_of, hostname_of

NOT_A_REPOSITORY = "not a repository"
# Topics are always read from pages, so they can't share a lane with the API's repositories.
REPOS, TOPICS = "repos", "topics"


class GitHubScope(Scope):
    """A row's `url` is a path, so that a job outlives a change of GITHUB_URL."""

    def __init__(self, urls: list[str], blocked: Iterable[str], max_url_length: int) -> None:
        super().__init__(blocked, max_url_length)
        self._names = {hostname_of(url) for url in urls}
        self._is_blocked = within(hostname_of(urls[0]), self._always_blocked)
        self.hosts = frozenset({host_of(urls[0])} - {"github.com"})

    def _place(self, row: NewRow, parent: Row | None) -> list[NewRow]:
        if row.kind == "topic" and (topic := topic_name(row.url, self.hosts)):
            page = (row.data or {}).get("page")
            path = f"topics/{topic.lower()}" + (f"?page={page}" if page else "")
            return [row._replace(key=path, url=path, lane=TOPICS)]
        if row.kind == "sub_page" and (blob := blob_file(row.url, self.hosts)):
            repo, file = blob
            key = sub_page_key(repo, file.partition("/")[2])
            return [row._replace(key=key, url=f"{repo}/blob/{quote(file)}", lane=REPOS)]
        if row.kind in ("", "repo") and (name := repo_name(row.url, self.hosts)):
            return [NewRow(name.lower(), name, "repo", REPOS, *row[4:])]
        return [row._replace(refusal=NOT_A_REPOSITORY)]

    def refusal(self, row: Row) -> str | None:
        return BLOCKED if self._is_blocked else None

    def named_hosts(self) -> set[str]:
        return self._names
