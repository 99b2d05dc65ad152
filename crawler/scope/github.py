"""On GitHub, every link is reduced to its repository."""

from collections.abc import Iterable
from urllib.parse import quote

from crawler.catalog.results import Kind
from crawler.engine.frontier.rows import NewRow, Row
from crawler.github.keys import sub_page_key
from crawler.scope.base import BLOCKED, OFFSITE, Scope, within
from crawler.urls.github import blob_file, repo_name, topic_name
from crawler.urls.origins import host_of, hostname_of

NOT_A_REPOSITORY = "not a repository"
# Topics are always read from pages, so they can't share a slot with the API's repositories.
REPOS, TOPICS = "repos", "topics"


class GitHubScope(Scope):
    """A row's `url` is a path, so that a job outlives a change of GITHUB_URL."""

    def __init__(
        self, urls: list[str], domains: Iterable[str], blocked: Iterable[str], max_url_length: int
    ) -> None:
        super().__init__(blocked, max_url_length)
        self.named_hosts = {*map(hostname_of, urls), *domains}
        self._domains = {"github.com", *self.named_hosts}
        self.hosts = frozenset({host_of(urls[0])} - {"github.com"})

    def _keyed(self, row: NewRow) -> NewRow:
        if row.kind == Kind.TOPIC and (topic := topic_name(row.url, self.hosts)):
            page = (row.data or {}).get("page")
            path = f"topics/{topic.lower()}" + (f"?page={page}" if page else "")
            return row._replace(key=path, url=path, slot=TOPICS)
        if row.kind == Kind.SUB_PAGE and (blob := blob_file(row.url, self.hosts)):
            repo, file = blob
            key = sub_page_key(repo, file.partition("/")[2])
            return row._replace(key=key, url=f"{repo}/blob/{quote(file)}", slot=REPOS)
        if row.kind in ("", Kind.REPO) and (name := repo_name(row.url, self.hosts)):
            return NewRow(
                name.lower(),
                name,
                Kind.REPO,
                REPOS,
                row.depth,
                row.found_on,
                row.data,
                counts_links=True,
            )
        return row._replace(refusal=NOT_A_REPOSITORY)

    def refusal(self, url: str, depth: int, parent: Row | None) -> str | None:
        if not within(hostname_of(url), self._domains):
            return OFFSITE
        return BLOCKED if self.is_blocked(url) else None
