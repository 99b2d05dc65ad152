"""What the catalog is to record of a finished lease."""

from collections.abc import Sequence
from dataclasses import replace

from crawler.catalog.losses.held import is_unconfirmed
from crawler.catalog.losses.screening import is_a_stand_in, screen
from crawler.catalog.results import FetchResult, Kind, moved, unpack_outlinks
from crawler.engine.frontier.rows import REQUEST, Ack, State
from crawler.engine.lease import Lease
from crawler.jobs.staged import staged
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawPage

DROPPED = "dropped by an item pipeline"
STAND_IN = "reached only by an unconfirmed redirect"
# The frontier's reason for a row that was not asked for. The catalog keeps its real one.
REUSED = "reused unchecked"


def results_to_write(
    catalog: Database,
    leases: Sequence[Lease],
    acks: Sequence[Ack],
    pass_id: int,
    *,
    expects_record: bool,
) -> tuple[list[Ack], list[FetchResult]]:
    """Also returns the acknowledgements, amended where the catalog knows better than the engine."""
    acks, results = list(acks), []
    for index, lease in enumerate(leases):
        if acks[index].state is not State.DONE:
            continue
        acks[index], own = _results_of(lease, acks[index], pass_id, expects_record=expects_record)
        if any(is_a_stand_in(catalog, result) for result in own):
            acks[index] = acks[index]._replace(outcome=Outcome.SKIPPED, reason=STAND_IN)
            lease.children.clear()
        else:
            results += [(index, result) for result in own]
    screened = screen(catalog, [result for _, result in results], pass_id)
    for (index, _), result in zip(results, screened, strict=True):
        acks[index] = _amended(leases[index], acks[index], result)
    return acks, screened


def raw_pages_of(leases: Sequence[Lease], results: Sequence[FetchResult]) -> list[RawPage]:
    """Those that the results name, or the answers that they hold back."""
    answers = ((result.hold and result.hold.answer) or result for result in results)
    named = {answer.content.html_sha256 for answer in answers if answer.content}
    pages = (staged(lease).raw for lease in leases)
    return list({page.sha256: page for page in pages if page and page.sha256 in named}.values())


def _results_of(
    lease: Lease, ack: Ack, pass_id: int, *, expects_record: bool
) -> tuple[Ack, list[FetchResult]]:
    page, previous = staged(lease), staged(lease).previous
    row = page.as_page or ack.row
    if row.kind == REQUEST:
        return ack, []
    result = FetchResult(row.key, Kind(row.kind), row.depth, row.found_on, row.data, row.lastmod)
    result.status = lease.status or page.status
    if ack.outcome == Outcome.OK and not page.content:
        if previous and page.reuses_previous and not lease.needs_download:
            reason = previous.reason if previous.pass_id == pass_id else REUSED
            return ack._replace(outcome=previous.outcome, reason=reason), [result]
        if page.parsed and expects_record:
            ack = ack._replace(outcome=Outcome.SKIPPED, reason=DROPPED)
            # It is no word of the server's.
            result.status = None
        elif not page.reuses_previous:
            # Nothing of it is stored, so there must be no visit for a later crawl to reuse.
            return ack, []
    content = page.content
    if content and not page.raw:
        content = replace(content, html_sha256=None)
    result.outcome, result.reason = Outcome(str(ack.outcome)), ack.reason
    result.content, result.new_name = content, page.new_name
    if page.new_name and content and content.record:
        # Served under its old name. The new name's row will find this visit and reuse it.
        old = moved(result, page.new_name, content.fetched_at)
        result.key, result.new_name = page.new_name.lower(), None
        new_key = lease.children[0].key if lease.children else None
        return ack._replace(outcome=old.outcome, reason=old.reason, moved_to=new_key), [old, result]
    return ack, [result]


def _amended(lease: Lease, ack: Ack, written: FetchResult) -> Ack:
    """The acknowledgement of a row for which the catalog is to get this result."""
    page, previous = staged(lease), staged(lease).previous
    if written.key != (page.as_page or ack.row).key:
        return ack
    if is_unconfirmed(written):
        ack = ack._replace(outcome=written.outcome, reason=written.reason, moved_to=None)
        # Where a bad answer leads, such as to a login page, is no part of the site.
        known = {outlink.url for outlink in unpack_outlinks(previous.leads if previous else None)}
        lease.children = [child for child in lease.children if child.url in known]
    is_unread = not written.content or written.content.outlinks is None
    had_links = previous and previous.leads and not page.reuses_previous and not page.as_page
    if ack.outcome == Outcome.FAILED and is_unread and had_links:
        # Back once more, to follow the links that it had when it last worked.
        ack = ack._replace(state=State.QUEUED)
    return ack
