"""What the catalog is to record of a finished lease."""

from dataclasses import replace

from crawler.catalog.results import FetchResult, Kind, moved
from crawler.engine.frontier.rows import REQUEST, Ack, State
from crawler.engine.lease import Lease
from crawler.jobs.staged import staged
from crawler.storage.outcomes import Outcome

DROPPED = "dropped by an item pipeline"


def results_of(lease: Lease, ack: Ack, *, expects_record: bool) -> tuple[Ack, list[FetchResult]]:
    """Also returns the acknowledgement, where the catalog knows better than the engine."""
    page, previous = staged(lease), staged(lease).previous
    row = page.as_page or ack.row
    if row.kind == REQUEST:
        return ack, []
    result = FetchResult(row.key, Kind(row.kind), row.depth, row.found_on, row.data, row.lastmod)
    if ack.outcome == Outcome.OK and not page.content:
        if previous and page.reuses_previous and not lease.needs_download:
            return ack._replace(outcome=previous.outcome, reason=previous.reason), [result]
        if page.parsed and expects_record:
            ack = ack._replace(outcome=Outcome.SKIPPED, reason=DROPPED)
        elif not page.reuses_previous:
            # Nothing of it is stored, so there must be no visit for a later crawl to reuse.
            return ack, []
    content = page.content
    if content and not page.raw:
        content = replace(content, html_sha256=None)
    result.outcome, result.reason, result.status = (
        Outcome(str(ack.outcome)),
        ack.reason,
        lease.status,
    )
    result.content, result.new_name = content, page.new_name
    if page.new_name and content and content.record:
        # Served under its old name. The new name's row will find this visit and reuse it.
        old = moved(result, page.new_name, content.fetched_at)
        result.key, result.new_name = page.new_name.lower(), None
        new_key = lease.children[0].key if lease.children else None
        return ack._replace(outcome=old.outcome, reason=old.reason, moved_to=new_key), [old, result]
    is_unread = not content or content.outlinks is None
    had_links = previous and previous.leads and not page.reuses_previous
    if ack.outcome == Outcome.FAILED and is_unread and had_links:
        # Back once more, to follow the links that it had when it last worked.
        ack = ack._replace(state=State.QUEUED)
    return ack, [result]
