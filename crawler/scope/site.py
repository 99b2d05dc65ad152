"""On any site, a URL must be on an allowed host and pass the filters."""

from collections.abc import Iterable
from functools import lru_cache

from crawler.engine.frontier.rows import NewRow, Row
from crawler.scope.base import BLOCKED, Scope, within
from crawler.scope.filter_chain import FilterChain
from crawler.urls.origins import host_of, hostname_of, origin_of

OFFSITE = "outside the allowed domains"


class SiteScope(Scope):
    def __init__(
        self,
        seeds: Iterable[str],
        domains: Iterable[str],
        filters: FilterChain,
        blocked: Iterable[str],
        max_url_length: int,
    ) -> None:
        super().__init__(blocked, max_url_length)
        self._hosts = {host_of(seed) for seed in seeds}
        self._names = {hostname_of(f"http://{host}") for host in self._hosts}
        self._domains = frozenset(domains)
        # A site's navigation comes up on every page.
        self._filter = lru_cache(maxsize=4096)(filters.apply)

    def carry(self, url: str) -> None:
        """Take in the host that a seed has redirected to."""
        self._hosts.add(host_of(url))

    def is_named(self, url: str) -> bool:
        """Whether the user asked for this site, as opposed to our roaming there."""
        return host_of(url) in self._hosts or within(hostname_of(url), self._domains)

    def _place(self, row: NewRow, parent: Row | None) -> list[NewRow]:
        if parent and row.depth == 0 and _site_name(row.url) == _site_name(parent.url):
            self.carry(row.url)
        row = row._replace(kind=row.kind or "page", lane=origin_of(row.url))
        if refusal := self._host_refusal(row.url, parent):
            return [row._replace(refusal=refusal)]
        if row.kind == "sitemap":
            return [row]
        url, rewritten_by, rejected_by, reason = self._filter(row.url)
        # The user chose the seeds, so filters may tidy them but not turn them down.
        if rejected_by and row.depth:
            return [row._replace(refusal=f"{rejected_by}: {reason}")]
        if not rewritten_by:
            return [row]
        refusal = self._host_refusal(url, parent)
        rewritten = row._replace(key=url, url=url, lane=origin_of(url), refusal=refusal)
        if row.url.partition("#")[0] == url:
            return [rewritten]
        return [row._replace(refusal=f"{rewritten_by}: rewritten"), rewritten]

    def _host_refusal(self, url: str, parent: Row | None) -> str | None:
        hostname = hostname_of(url)
        if within(hostname, self._always_blocked):
            return BLOCKED
        # With no seeds at all, this is `scrapy parse` on its one URL.
        if not (self._hosts or parent):
            return None
        # A page's own host is in scope, even if it was another worker that carried it in.
        if self.is_named(url) or (parent and host_of(parent.url) == host_of(url)):
            return None
        if "*" not in self._domains:
            return OFFSITE
        return BLOCKED if within(hostname, self._blocked) else None

    def refusal(self, row: Row) -> str | None:
        as_new = NewRow(row.key, row.key, row.kind, row.lane, row.depth)
        return self._place(as_new, row)[-1].refusal

    def named_hosts(self) -> set[str]:
        return self._names


def _site_name(url: str) -> str:
    return hostname_of(url).removeprefix("www.")
