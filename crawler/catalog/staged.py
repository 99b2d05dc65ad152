"""What the catalog keeps with each lease until it is committed."""

from dataclasses import dataclass

from crawler.catalog.results import Content, unpack_outlinks
from crawler.catalog.visits import Visit
from crawler.engine.frontier import NewRow
from crawler.engine.lease import Lease, LeaseOutcome
from crawler.storage.raw import RawPage

DELTA_KEY = "deltafetch_key"
# In the `data` of a row that was queued because nothing links to it any more.
UNLINKED = "unlinked"


@dataclass(slots=True)
class Staged:
    """One page on its way: its last visit, what was parsed, and what of that is to be stored."""

    # From the catalog: the last visit, and when the request's `deltafetch_key` last gave a page.
    previous: Visit | None = None
    delta_key_seen_at: float | None = None
    # The last visit can't stand, since its raw page is missing or a later answer was held back.
    must_fetch: bool = False
    # Of the response, where there was one.
    status: int | None = None
    # The last visit stands, so its outlinks are followed with no parsing.
    reuses_previous: bool = False
    # For an ordinary request whose response was parsed as a page: the row that it stands for.
    as_page: NewRow | None = None
    # What a worker process made of the response.
    parsed: Content | None = None
    outcome: LeaseOutcome | None = None
    gzipped: bytes = b""
    # A renamed repository's OWNER/NAME.
    new_name: str | None = None
    # To be stored.
    content: Content | None = None
    raw: RawPage | None = None


def staged(lease: Lease) -> Staged:
    """Return `lease.staged`, whose type the engine does not know."""
    notes: Staged = lease.staged
    return notes


def children_it_had_before(lease: Lease) -> list[NewRow]:
    """Return those of a page's children that it linked to at its last visit too."""
    previous = staged(lease).previous
    urls = {outlink.url for outlink in unpack_outlinks(previous.leads if previous else None)}
    return [child for child in lease.children if child.url in urls]


def delta_key(lease: Lease) -> str | None:
    return (lease.row.data or {}).get(DELTA_KEY)
