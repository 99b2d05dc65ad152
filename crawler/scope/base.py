"""What both spiders' scopes share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable

from crawler.catalog.results import Outlink
from crawler.engine.frontier.rows import NewRow, Row
from crawler.scope import ADS_AND_SOCIAL

BLOCKED = "in BLOCKED_DOMAINS"
TOO_LONG = "longer than URLLENGTH_LIMIT"
# Whatever the limit, a key must fit in a database index.
LONGEST_KEY_BYTES = 2500


def within(hostname: str, domains: Collection[str]) -> bool:
    """Whether a host is one of `domains` or below one."""
    while hostname and hostname not in domains:
        hostname = hostname.partition(".")[2]
    return bool(hostname)


class Scope(ABC):
    def __init__(self, blocked: Iterable[str], max_url_length: int) -> None:
        self._blocked = frozenset(blocked)
        # A list that the user chose always wins; ours yields to hosts that they named.
        self._always_blocked = self._blocked if self._blocked != set(ADS_AND_SOCIAL) else ()
        self._max_length = min(max_url_length or LONGEST_KEY_BYTES, LONGEST_KEY_BYTES)

    def place(self, lead: Outlink, parent: Row | None) -> list[NewRow]:
        """The lead's row, last, after a row for any URL that it was rewritten from."""
        depth = (parent.depth if parent else 0) + lead.step
        start = NewRow(
            *(lead.url, lead.url, lead.kind or "", "", depth, parent and parent.key),
            *(lead.data, lead.lastmod),
        )
        rows = self._place(start, parent) if self._fits(lead.url) else [start]
        for index, row in enumerate(rows):
            if not self._fits(row.key):
                cut = row.key[: self._max_length // 5] + "…"
                rows[index] = row._replace(key=cut, url=cut, refusal=TOO_LONG)
            elif lead.refusal and not row.refusal:
                rows[index] = row._replace(refusal=lead.refusal)
        return rows

    def _fits(self, url: str) -> bool:
        return len(url if url.isascii() else url.encode()) <= self._max_length

    @abstractmethod
    def _place(self, row: NewRow, parent: Row | None) -> list[NewRow]:
        """Give a row its key, kind and lane, or a refusal."""

    @abstractmethod
    def refusal(self, row: Row) -> str | None:
        """Why a queued row is out of scope after all, as the settings are now."""

    @abstractmethod
    def named_hosts(self) -> set[str]:
        """The host names that the user asked for, which may be private addresses."""
