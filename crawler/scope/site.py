"""On any site, a URL is its own key, and must be on an allowed host."""

from collections.abc import Iterable

from crawler.catalog.results import Kind
from crawler.engine.frontier.rows import NewRow, Row
from crawler.scope.base import BLOCKED, OFFSITE, Scope, within
from crawler.urls.origins import host_of, hostname_of, origin_of


class SiteScope(Scope):
    """The seeds' hosts, and `domains` with their subdomains. `*` is every domain."""

    def __init__(
        self,
        seeds: Iterable[str],
        domains: Iterable[str],
        blocked: Iterable[str],
        max_url_length: int,
    ) -> None:
        super().__init__(blocked, max_url_length)
        self._hosts = {host_of(seed) for seed in seeds}
        self.named_hosts = {hostname_of(f"http://{host}") for host in self._hosts}
        self._domains = frozenset(domains)

    def add_host_of(self, url: str) -> None:
        """Take in a start request's host, or the one that a seed has redirected to."""
        self._hosts.add(host_of(url))

    def is_named(self, url: str) -> bool:
        """Whether the user asked for this site, as opposed to our roaming there."""
        return host_of(url) in self._hosts or within(hostname_of(url), self._domains)

    def _keyed(self, row: NewRow) -> NewRow:
        return row._replace(kind=row.kind or Kind.PAGE, slot=origin_of(row.url))

    def refusal(self, url: str, depth: int, parent: Row | None) -> str | None:
        if depth == 0 and (not parent or _site_name(url) == _site_name(parent.url)):
            self.add_host_of(url)
        if self.is_blocked(url):
            return BLOCKED
        # A page's own host is in scope, even if it was another worker that took it in.
        if self.is_named(url) or (parent and host_of(parent.url) == host_of(url)):
            return None
        if "*" not in self._domains:
            return OFFSITE
        return BLOCKED if within(hostname_of(url), self._blocked) else None


def _site_name(url: str) -> str:
    return hostname_of(url).removeprefix("www.")
