"""`source=api`: asks the API about a batch of rows, and gives each row its own outcome."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from cachetools import LRUCache
from scrapy import Request
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from crawler.catalog.results import Kind
from crawler.engine.failures import RequestFailed, request_of
from crawler.engine.job import extension
from crawler.engine.lease import Again, Lease, LeaseOutcome, leases_of, yields_outcomes
from crawler.errors import BadUsage, ProcessingFailed
from crawler.extensions.workers import Workers
from crawler.github.api import WHICH_TOKEN, FieldResult, FieldStatus, read_token
from crawler.github.lookups import Lookup, fragments_for, page_for
from crawler.middlewares.api import ApiClient, QueryFailed
from crawler.spiders.scope import TOPICS
from crawler.storage.outcomes import Outcome

if TYPE_CHECKING:
    from crawler.spiders.base import CatalogSpider

LARGEST_BATCH = 50
MAX_OPEN_LOOKUPS = 5000


def api_client(settings: BaseSettings, *, needed_by: str) -> ApiClient:
    """Return the client of a crawl that needs the API. `needed_by` is named in the error."""
    token = read_token()
    if not token:
        raise BadUsage(f"{needed_by} needs the environment variable GITHUB_TOKEN. {WHICH_TOKEN}")
    return ApiClient(settings, token, largest_batch=LARGEST_BATCH, required=True)


class ApiSource:
    """The requests and callbacks by which a spider reads repositories from the API."""

    def __init__(self, spider: "CatalogSpider", client: ApiClient) -> None:
        self._spider = spider
        self.client = client
        # By row. They are not kept with the leases, which go back to the queue during a long wait.
        self._lookups: LRUCache[str, Lookup] = LRUCache(MAX_OPEN_LOOKUPS)

    def fits_a_batch(self, lease: Lease) -> bool:
        """Return whether a row may share a query with others."""
        lookup = self._lookups.get(lease.row.url)
        return not lookup or not (lookup.needs_rest or lookup.breaks_queries)

    def request_for(self, leases: list[Lease]) -> Request:
        """Return the next request for these rows: one query, or a REST request for a single row."""
        lookups = [self._lookup_of(lease) for lease in leases]
        first = lookups[0]
        row = leases[0].row
        common: dict[str, Any] = {
            "errback": self._failed,
            "priority": row.priority,
            "meta": {"depth": row.depth},
        }
        if first.needs_rest:
            media_type = f"application/vnd.github.{'html' if first.is_rendered else 'raw'}+json"
            return self.client.get(
                first.rest_path(), media_type, callback=self._parse_file, **common
            )
        fields = [lookup.field() for lookup in lookups]
        return self.client.query(
            fields, fragments_for(lookups), callback=self._parse_query, **common
        )

    def _lookup_of(self, lease: Lease) -> Lookup:
        path = lease.row.url
        if path not in self._lookups:
            # It is OWNER/NAME, or OWNER/NAME/blob/REF/PATH.
            owner, name, *blob = path.split("/", 3)
            self._lookups[path] = Lookup(f"{owner}/{name}", file=unquote(blob[1]) if blob else None)
        return self._lookups[path]

    @yields_outcomes
    def _failed(self, failure: Failure) -> Iterator[LeaseOutcome]:
        """Put a failed batch back. Only a row that fails alone uses up an attempt."""
        if isinstance(failure.value, QueryFailed) and len(leases_of(request_of(failure))) > 1:
            yield LeaseOutcome(Again.POSTPONED)

    async def _parse_query(self, response: Response) -> AsyncIterator[Any]:
        leases = leases_of(response.request)
        complete = []
        unanswered = []
        outcomes = []
        for lease, result in zip(leases, self.client.results(response), strict=True):
            outcome = _take_result(lease, self._lookup_of(lease), result)
            if not outcome:
                complete.append(lease)
            elif outcome.outcome is Again.RETRY and len(leases) > 1:
                unanswered.append(lease)
                outcomes.append(LeaseOutcome(Again.POSTPONED, lease=lease))
            else:
                outcomes.append(outcome)
        self._update_batch_size(len(leases), unanswered)
        outputs = await asyncio.gather(*map(self._read, complete))
        for output in chain(outcomes, *outputs):
            yield output

    def _update_batch_size(self, asked: int, unanswered: list[Lease]) -> None:
        if unanswered:
            # It goes first next time. If that query stops at it too, the size is not to blame.
            first = self._lookup_of(unanswered[0])
            first.times_first_unanswered += 1
            if first.breaks_queries:
                return
        self.client.batch.update(asked=asked, answered=asked - len(unanswered))

    async def _parse_file(self, response: Response) -> AsyncIterator[Any]:
        (lease,) = leases_of(response.request)
        if outcome := _take_file(lease, self._lookup_of(lease), response):
            yield outcome
            return
        # The download's own outcome may be the 404 of a README that has just been deleted.
        yield LeaseOutcome(Outcome.OK)
        for output in await self._read(lease):
            yield output

    async def _read(self, lease: Lease) -> Iterable[Any]:
        """Build the page of a complete lookup, and return what the spider makes of it."""
        lookup = self._lookups.pop(lease.row.url)
        workers = extension(self._spider.crawler, Workers)
        try:
            if page := await workers.run(page_for, lookup):
                return await self._spider.read(lease, page, {"content-type": "text/html"})
        except RequestFailed as failure:
            return [replace(failure.as_outcome(), lease=lease)]
        except ProcessingFailed as error:
            return [LeaseOutcome(Outcome.FAILED, str(error), lease=lease)]
        lookup.leave_rendering_to_github()
        self._lookups[lease.row.url] = lookup
        return [LeaseOutcome(Again.POSTPONED, lease=lease)]


def _take_result(lease: Lease, lookup: Lookup, result: FieldResult) -> LeaseOutcome | None:
    """Update a row's lookup from a query. Returns its outcome, or None if its page can be built."""
    node = result.node
    if result.status is FieldStatus.MISSING:
        gone = LeaseOutcome(Outcome.GONE, "not found, or private", 404, lease=lease)
        return without_full_stop(lease) or gone
    if result.status is FieldStatus.BLOCKED:
        return LeaseOutcome(Outcome.GONE, f"blocked: {result.message}", 451, lease=lease)
    if result.status is FieldStatus.FORBIDDEN:
        return _read_from_page(lease, result.message)
    # A branch always has a root folder, so a result without one was cut short.
    is_cut_short = node.get("defaultBranchRef") and not node["root"]
    if result.status is FieldStatus.UNANSWERED or is_cut_short:
        return LeaseOutcome(Again.RETRY, result.message or "no answer", lease=lease)
    is_sub_page = lookup.file and not lookup.facts
    if is_sub_page and not node["file"]:
        if node["ref"]:
            return LeaseOutcome(Outcome.GONE, "no such file", 404, lease=lease)
        # Only the page knows what a branch was renamed to.
        return _read_from_page(lease, "no such branch")
    lookup.update(node)
    return None if lookup.is_complete else LeaseOutcome(Again.POSTPONED, lease=lease)


def _take_file(lease: Lease, lookup: Lookup, response: Response) -> LeaseOutcome | None:
    """Update a row's lookup from REST. Returns its outcome, or None if its page can be built."""
    status = response.status
    if status == 200:
        lookup.text = response.body.decode(errors="replace")
        return None
    if status == 404 and lookup.facts:
        lookup.file = None
        lookup.facts.readme_file = None
        return None
    if status == 403 or 300 <= status < 400:
        return _read_from_page(lease, f"HTTP {status}")
    outcome = Outcome.GONE if status in (404, 451) else Outcome.FAILED
    return LeaseOutcome(outcome, f"HTTP {status}", status)


def without_full_stop(lease: Lease) -> LeaseOutcome | None:
    """Return the outcome that tries a missing `OWNER/NAME.` as `OWNER/NAME`. None for other rows.

    A name may end in a dot, but more often that is a sentence's full stop. If the repository is
    found without it, the name with the dot is recorded as an old one.
    """
    row = lease.row
    name = row.url.rstrip(".")
    if row.kind != Kind.REPO or name == row.url:
        return None
    reason = "not found, and to be tried without its closing dot"
    return LeaseOutcome(Again.CHANGED, reason, lease=lease, row=row._replace(url=name))


def _read_from_page(lease: Lease, why: str) -> LeaseOutcome:
    """Move a row to the slot whose rows are never asked of the API."""
    reason = f"to be read from its page, since the API says: {why}"
    return LeaseOutcome(Again.CHANGED, reason, lease=lease, row=lease.row._replace(slot=TOPICS))
