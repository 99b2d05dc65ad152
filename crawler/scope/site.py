"""On any site, a URL is its own key, and must be on an allowed host."""

import re
from collections.abc import Iterable

from crawler.catalog.results import VIA, Kind
from crawler.engine.frontier.rows import NewRow, Row
from crawler.scope.base import BLOCKED, OFFSITE, Scope, within
from crawler.urls.origins import host_of, hostname_of, origin_of

_ADDRESS = re.compile(r"\[|[\d.]+(:|$)")


class SiteScope(Scope):
    """The seeds' hosts with and without `www.`, and `domains` with their subdomains.

    `*` is every domain.
    """

    def __init__(
        self,
        seeds: Iterable[str],
        domains: Iterable[str],
        blocked: Iterable[str],
        max_url_length: int,
    ) -> None:
        super().__init__(blocked, max_url_length)
        self._hosts = {host for seed in seeds for host in _twins(host_of(seed))}
        self.named_hosts = {hostname_of(f"http://{host}") for host in self._hosts}
        self._domains = frozenset(domains)

    def add_host_of(self, url: str) -> None:
        """Take in a start request's host, or the one that a seed has redirected to."""
        self._hosts.update(_twins(host_of(url)))

    def add_site_listed_by_seed(self, urls: list[str]) -> None:
        """A seed may be a sitemap that is kept on another host than its one site."""
        if len({_bare(host_of(url)) for url in urls}) == 1 and not self.is_named(urls[0]):
            self.add_host_of(urls[0])

    def is_named(self, url: str) -> bool:
        """Whether the user asked for this site, as opposed to our roaming there."""
        return host_of(url) in self._hosts or within(hostname_of(url), self._domains)

    def _keyed(self, row: NewRow) -> NewRow:
        row = row._replace(kind=row.kind or Kind.PAGE, slot=origin_of(row.url))
        # Redirects that lead back to a page may have set the cookie that it wanted.
        comes_back = row.data and row.data.get(VIA, []).count(row.key) == 1
        return row._replace(again=True) if comes_back else row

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
        return OFFSITE if depth else f"{OFFSITE}: to go there, add -a domains={hostname_of(url)}"


def _stays_on_site(url: str, seed: Row) -> bool:
    return seed.kind != Kind.SITEMAP and within(hostname_of(url), {_bare(hostname_of(seed.url))})


def _bare(host: str) -> str:
    return host.removeprefix("www.")


def _twins(host: str) -> tuple[str, ...]:
    return (host,) if _ADDRESS.match(_bare(host)) else (_bare(host), f"www.{_bare(host)}")
