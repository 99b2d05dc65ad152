"""What both spiders' scopes share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable

from crawler.catalog.results import Outlink
from crawler.engine.frontier.rows import NewRow, Row
from crawler.scope import ADS_AND_SOCIAL
from crawler.urls.origins import hostname_of

BLOCKED = "in BLOCKED_DOMAINS"
OFFSITE = "outside the allowed domains"
TOO_LONG = "longer than URLLENGTH_LIMIT"
# Whatever the limit, a key must fit in a database index.
LONGEST_KEY_BYTES = 2500


def within(hostname: str, domains: Collection[str]) -> bool:
    """Whether a host is one of `domains` or below one."""
    while hostname and hostname not in domains:
        hostname = hostname.partition(".")[2]
    return bool(hostname)


class Scope(ABC):
    """Gives each link its key, and knows the domains that a crawl keeps to."""

    def __init__(self, blocked: Iterable[str], max_url_length: int) -> None:
        self._blocked = frozenset(blocked)
        # A list that the user chose always wins; ours yields to hosts that they named.
        self._always_blocked = self._blocked if self._blocked != set(ADS_AND_SOCIAL) else ()
        self._max_length = min(max_url_length or LONGEST_KEY_BYTES, LONGEST_KEY_BYTES)
        # The host names that the user asked for, which may be private addresses.
        self.named_hosts: set[str] = set()

    def row_for(self, outlink: Outlink, depth: int, found_on: str | None) -> NewRow:
        url, kind, _, data, lastmod, refusal = outlink
        row = NewRow(url, url, kind or "", "", depth, found_on, data, lastmod)
        if self._fits(url):
            row = self._keyed(row)
        if not self._fits(row.key):
            cut = row.key[: self._max_length // 5] + "…"
            return row._replace(key=cut, url=cut, refusal=TOO_LONG)
        return row._replace(refusal=refusal) if refusal and not row.refusal else row

    def is_blocked(self, url: str) -> bool:
        return bool(self._always_blocked) and within(hostname_of(url), self._always_blocked)

    def _fits(self, url: str) -> bool:
        return len(url if url.isascii() else url.encode()) <= self._max_length

    @abstractmethod
    def _keyed(self, row: NewRow) -> NewRow:
        """Give a row its key, kind and slot, or a refusal if the spider can't read such a URL."""

    @abstractmethod
    def refusal(self, url: str, depth: int, parent: Row | None) -> str | None:
        """Why a link leads out of the crawl's domains, if it does."""
