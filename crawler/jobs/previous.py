"""What the catalog already has of the rows that were just leased."""

from collections.abc import Sequence

from crawler.catalog.losses.held import read_held
from crawler.catalog.results import HoldState
from crawler.catalog.visits import Visit, read_visits, updated_visit
from crawler.engine.lease import Lease
from crawler.jobs.staged import Staged
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawStore


def stage_previous(
    leases: Sequence[Lease], catalog: Database, raw: RawStore | None, pass_id: int
) -> None:
    """`raw` is None for a crawl that keeps no raw pages, and so misses none."""
    visits = read_visits(catalog, [lease.row.key for lease in leases])
    to_fetch = _without_raw_page(visits, raw) if raw else set()
    for key, held in read_held(catalog, visits).items():
        if held.pass_id != pass_id:
            to_fetch.add(key)
        elif held.state == HoldState.WAITING:
            # It is back to have its links followed, and those are the new answer's.
            visits[key] = updated_visit(visits[key], held.answer(), 0, pass_id)
    for lease in leases:
        lease.staged = Staged(visits.get(lease.row.key), must_fetch=lease.row.key in to_fetch)


def _without_raw_page(visits: dict[str, Visit], raw: RawStore) -> set[str]:
    hashes = {
        key: visit.html_sha256
        for key, visit in visits.items()
        if visit.html_sha256 and visit.outcome == Outcome.OK
    }
    missing = raw.missing(set(hashes.values()))
    return {key for key, sha256 in hashes.items() if sha256 in missing}
