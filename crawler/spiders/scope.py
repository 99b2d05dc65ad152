"""Which URLs belong to a crawl, and the key that each is queued under."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from urllib.parse import quote

from crawler.catalog.results import VIA, Kind, Outlink
from crawler.engine.frontier import NewRow, Row
from crawler.filters import ADS_AND_SOCIAL, drop_session_ids
from crawler.urls import host_of, hostname_of, origin_of, within
from crawler.urls.github import GITHUB, blob_file, repo_name, sub_page_key, topic_name

BLOCKED = "in BLOCKED_DOMAINS"
OFFSITE = "outside the allowed domains"
TOO_LONG = "longer than URLLENGTH_LIMIT"
NOT_A_REPOSITORY = "not a repository"
# Whatever the limit, a key must fit in a database index.
LONGEST_KEY_BYTES = 2500
# GitHub's slots. Topics are always read from pages, and searches never in a batch.
REPOS = "repos"
TOPICS = "topics"
SEARCHES = "searches"

_ADDRESS = re.compile(r"\[|[\d.]+(:|$)")


class Scope(ABC):
    """Turns a link into a row of the frontier, and knows the domains that a crawl keeps to."""

    def __init__(self, blocked: Iterable[str], max_url_length: int) -> None:
        self._blocked = frozenset(blocked)
        # A list that the user chose always wins; ours yields to hosts that they named.
        self._always_blocked = self._blocked if self._blocked != set(ADS_AND_SOCIAL) else ()
        self._max_length = min(max_url_length or LONGEST_KEY_BYTES, LONGEST_KEY_BYTES)
        # The host names that the user asked for, which may be private addresses.
        self.named_hosts: set[str] = set()

    def row_for(self, outlink: Outlink, depth: int, found_on: str | None) -> NewRow:
        """Return a link's row, which has a `refusal` if the link can't or mustn't be fetched."""
        url, kind, _, data, lastmod, refusal = outlink
        row = NewRow(url, url, kind or "", "", depth, found_on, data, lastmod)
        if self._fits(url):
            row = self._keyed(row)
        if not self._fits(row.key):
            cut = row.key[: self._max_length // 5] + "…"
            return row._replace(key=cut, url=cut, refusal=TOO_LONG)
        if refusal and not row.refusal:
            return row._replace(refusal=refusal)
        return row

    def is_blocked(self, url: str) -> bool:
        """Say whether the user has put the URL's host in BLOCKED_DOMAINS."""
        return bool(self._always_blocked) and within(hostname_of(url), self._always_blocked)

    @abstractmethod
    def refusal(self, url: str, depth: int, parent: Row | None) -> str | None:
        """Return why a link leads out of the crawl's domains, or None if it does not."""

    @abstractmethod
    def download_url(self, row: Row | NewRow) -> str:
        """Return the URL that is requested for a row."""

    def record_url(self, row: Row | NewRow) -> str:
        """Return the URL that a row's page is recorded under."""
        return self.download_url(row)

    @abstractmethod
    def _keyed(self, row: NewRow) -> NewRow:
        """Give a row its key, kind and slot, or a refusal if the spider can't read such a URL."""

    def _fits(self, url: str) -> bool:
        return len(url if url.isascii() else url.encode()) <= self._max_length


class GitHubScope(Scope):
    """Reduces every link to its repository.

    A row's `url` is a path, so that a job outlives a change of GITHUB_URL.
    """

    def __init__(
        self, github_url: str, domains: Iterable[str], blocked: Iterable[str], max_url_length: int
    ) -> None:
        super().__init__(blocked, max_url_length)
        self._github_url = github_url
        self.named_hosts = {hostname_of(github_url), *domains}
        self._domains = {"github.com", *self.named_hosts}
        self.hosts = frozenset({host_of(self._github_url)} - {"github.com"})

    def refusal(self, url: str, depth: int, parent: Row | None) -> str | None:
        if not within(hostname_of(url), self._domains):
            return OFFSITE
        return BLOCKED if self.is_blocked(url) else None

    def download_url(self, row: Row | NewRow) -> str:
        return f"{self._github_url}/{row.url}"

    def _keyed(self, row: NewRow) -> NewRow:
        if row.kind == Kind.SEARCH:
            path = row.url.removeprefix(f"{GITHUB}/")
            return row._replace(key=path, url=path, slot=SEARCHES)
        is_seed = not row.kind and not row.depth
        if (row.kind == Kind.TOPIC or is_seed) and (topic := topic_name(row.url, self.hosts)):
            page = (row.data or {}).get("page")
            path = f"topics/{topic.lower()}" + (f"?page={page}" if page else "")
            return row._replace(key=path, url=path, kind=Kind.TOPIC, slot=TOPICS)
        if row.kind == Kind.SUB_PAGE and (blob := blob_file(row.url, self.hosts)):
            repo, file = blob
            key = sub_page_key(repo, file.partition("/")[2])
            return row._replace(key=key, url=f"{repo}/blob/{quote(file)}", slot=REPOS)
        if row.kind in ("", Kind.REPO) and (name := repo_name(row.url, self.hosts)):
            return NewRow(
                key=name.lower(),
                url=name,
                kind=Kind.REPO,
                slot=REPOS,
                depth=row.depth,
                found_on=row.found_on,
                data=row.data,
                counts_links=True,
            )
        return row._replace(refusal=NOT_A_REPOSITORY)


class SiteScope(Scope):
    """Keeps to the seeds' hosts, with and without `www.`, and to `domains` with their subdomains.

    The domain `*` is every domain. A URL is its own key.
    """

    def __init__(
        self,
        seeds: Iterable[str],
        domains: Iterable[str],
        blocked: Iterable[str],
        max_url_length: int,
    ) -> None:
        super().__init__(blocked, max_url_length)
        self._hosts = {host for seed in seeds for host in _with_and_without_www(host_of(seed))}
        self.named_hosts = {hostname_of(f"http://{host}") for host in self._hosts}
        self._domains = frozenset(domains)

    def add_host_of(self, url: str) -> None:
        """Take in a start request's host, or the one that a seed has redirected to."""
        self._hosts.update(_with_and_without_www(host_of(url)))

    def add_site_listed_by_seed(self, urls: list[str]) -> None:
        """Take in the one site that a seed lists, if the seed is a sitemap on another host."""
        if len({_bare(host_of(url)) for url in urls}) == 1 and not self.is_named(urls[0]):
            self.add_host_of(urls[0])

    def is_named(self, url: str) -> bool:
        """Say whether the user asked for this site, as opposed to our roaming there."""
        return host_of(url) in self._hosts or within(hostname_of(url), self._domains)

    def refusal(self, url: str, depth: int, parent: Row | None) -> str | None:
        if depth == 0 and (not parent or _stays_on_site(url, parent)):
            self.add_host_of(url)
        if self.is_blocked(url):
            return BLOCKED
        if self.is_named(url):
            return None
        # A page's own host is in scope, even if it was another worker that took it in.
        # A sitemap's may be a CDN's.
        if parent and parent.kind != Kind.SITEMAP and host_of(parent.url) == host_of(url):
            return None
        if "*" in self._domains:
            return BLOCKED if within(hostname_of(url), self._blocked) else None
        if depth == 0:
            return f"{OFFSITE}: to go there, add -a domains={hostname_of(url)}"
        return OFFSITE

    def download_url(self, row: Row | NewRow) -> str:
        return row.url

    def record_url(self, row: Row | NewRow) -> str:
        # A site that takes no cookies may have redirected to the same page with a session id.
        return row.url if row.url == row.key else drop_session_ids(row.url)

    def _keyed(self, row: NewRow) -> NewRow:
        # Redirects that lead back to a page may have set the cookie that it wanted.
        comes_back = bool(row.data and row.data.get(VIA, []).count(row.key) == 1)
        return row._replace(kind=row.kind or Kind.PAGE, slot=origin_of(row.url), again=comes_back)


def _stays_on_site(url: str, seed: Row) -> bool:
    return seed.kind != Kind.SITEMAP and within(hostname_of(url), {_bare(hostname_of(seed.url))})


def _bare(host: str) -> str:
    return host.removeprefix("www.")


def _with_and_without_www(host: str) -> tuple[str, ...]:
    if _ADDRESS.match(_bare(host)):
        return (host,)
    return (_bare(host), f"www.{_bare(host)}")
