"""What the catalog keeps with each lease until it is committed."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from crawler.catalog.results import Content
from crawler.catalog.visits import Visit
from crawler.engine.frontier.rows import NewRow
from crawler.engine.lease import Lease
from crawler.github.api_queries import Lookup
from crawler.storage.raw import RawPage

DELTA_KEY = "deltafetch_key"
# In the `data` of a row that was queued because nothing links to it any more.
UNLINKED = "unlinked"
# The frontier's reason for a row that was not asked for. The catalog keeps its real one.
REUSED = "reused unchecked"
NOT_RECORDED = "followed but not recorded, as `record` and `dont_record` ask"


@dataclass(slots=True)
class Staged:
    """The spider notes what it parsed, and the pipelines what of that is to be stored."""

    # From the catalog: the last visit, and when the request's `deltafetch_key` last gave a page.
    previous: Visit | None = None
    delta_key_seen_at: float | None = None
    # The last visit can't stand, since its raw page is missing or a later answer was held back.
    must_fetch: bool = False
    # Of the response, where there was one.
    status: int | None = None
    # The last visit stands, so its outlinks are followed with no parsing.
    reuses_previous: bool = False
    # What the API has told so far, where one request was not enough.
    lookup: Lookup | None = None
    # For an ordinary request whose response was parsed as a page: the row that it stands for.
    as_page: NewRow | None = None
    parsed: Content | None = None
    gzipped: bytes = b""
    # A renamed repository's OWNER/NAME.
    new_name: str | None = None
    # To be stored.
    content: Content | None = None
    raw: RawPage | None = None


def staged(lease: Lease) -> Staged:
    notes: Staged = lease.staged
    return notes


def delta_key(lease: Lease) -> str | None:
    return (lease.row.data or {}).get(DELTA_KEY)


class Recorded:
    """The leases whose records are in the pipelines.

    An item holds its record and nothing else, so that it can be copied, or made a dict, or
    written to a feed. The rest of its page is found by the record's `html_sha256`.
    """

    def __init__(self) -> None:
        self._by_hash: dict[str | None, list[Lease]] = defaultdict(list)

    def add(self, lease: Lease, content: Content) -> None:
        self._by_hash[content.html_sha256].append(lease)

    def remove(self, lease: Lease) -> None:
        parsed = staged(lease).parsed
        if parsed and lease in (leases := self._by_hash.get(parsed.html_sha256, [])):
            leases.remove(lease)
            if not leases:
                del self._by_hash[parsed.html_sha256]

    def leases_for(self, item: Mapping[str, Any]) -> list[Lease]:
        """None for an item that is no record of ours. Several if they gave the very same one."""
        if "html_sha256" in item:
            leases = self._by_hash.get(str(item["html_sha256"]), [])
            # A pipeline may have changed the URL.
            return [each for each in leases if _agree(each, item, "url")] or leases[-1:]
        return [
            lease
            for leases in self._by_hash.values()
            for lease in leases
            if _agree(lease, item, "url") and _agree(lease, item, "fetched_at")
        ]


def _agree(lease: Lease, item: Mapping[str, Any], name: str) -> bool:
    parsed = staged(lease).parsed
    assert parsed and parsed.record
    return bool(parsed.record[name] == item.get(name))
