"""Turns our spiders' requests into rows of the frontier, and leased rows back into requests."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from cachetools import FIFOCache
from itemadapter import ItemAdapter
from scrapy import Request
from scrapy.crawler import Crawler
from twisted.python.failure import Failure

from crawler.catalog.results import VIA, Kind, Outlink
from crawler.catalog.staged import children_it_had_before, staged
from crawler.engine.codec import (
    KEY,
    UNSTORED_META,
    RequestCodec,
    bounded,
    dump_request,
    load_request,
)
from crawler.engine.frontier import REQUEST, NewRow, Row
from crawler.engine.lease import Lease, LeaseOutcome, leases_of
from crawler.spiders.scope import Scope
from crawler.storage.outcomes import Outcome

# The meta key under which a request says what link it follows.
OUTLINK = "outlink"
PAGE_META = {
    # The frontier follows redirects and retries, so that each step has an outcome.
    "dont_redirect": True,
    "dont_retry": True,
    "handle_httpstatus_all": True,
    # Our URLs are normalised already, and doing it again would double a request's cost.
    "verbatim_url": True,
}
# Kept in a row's `data`, where they can be read before its request is rebuilt.
DELTA_META = ("deltafetch_key", "deltafetch_enabled")
# A request with no other meta keys is stored as its URL alone.
OWN_META = UNSTORED_META | {
    OUTLINK,
    "found_on",
    "is_start_request",
    "referrer_policy",
    *PAGE_META,
    *DELTA_META,
}
MAX_KNOWN_LINKS = 200_000


def outlink_of(request: Request) -> Outlink:
    """Return the link that a request follows. A middleware may have changed its URL."""
    outlink: Outlink = request.meta.get(OUTLINK) or Outlink(request.url)
    return outlink if outlink.url == request.url else outlink._replace(url=request.url)


def page_leases(request: Request) -> list[Lease]:
    """Return the leases of a request for one of our pages or a batch of them, or else none."""
    leases = leases_of(request)
    return leases if leases and leases[0].row.kind != REQUEST else []


class PageCodec(RequestCodec):
    """Stores a GET for `parse` as a page, and any other request as for any spider."""

    def __init__(self, crawler: Crawler, scope: Scope, callback: Callable[..., Any]) -> None:
        super().__init__(crawler)
        self.scope = scope
        self.records = RecordLeases()
        self._callback = callback
        self._page_callbacks = (None, self._spider.parse, callback)
        # Most links come up again and again, as a site's navigation does. This has the depth of
        # each row that was added, by the slot of the page that linked to it and by its `url`.
        self._known_links: FIFOCache[tuple[str, str], int] = FIFOCache(MAX_KNOWN_LINKS)

    def is_for_a_page(self, request: Request) -> bool:
        is_plain = request.method == "GET" and not request.dont_filter and KEY not in request.meta
        return is_plain and request.callback in self._page_callbacks

    def is_known(self, outlink: Outlink, parent: Row) -> bool:
        """Say whether the frontier would learn nothing from this link."""
        if outlink.data or outlink.lastmod or outlink.kind not in (None, Kind.PAGE):
            return False
        known_at = self._known_links.get((parent.slot, outlink.url))
        return known_at is not None and known_at <= parent.depth + outlink.step

    def encode(self, request: Request, parent: Row | None) -> NewRow | None:
        if self.is_for_a_page(request):
            row: NewRow | None = self._encode_page(request, parent)
        else:
            row = super().encode(request, parent)
        delta = {name: _as_json(request.meta[name]) for name in DELTA_META if name in request.meta}
        if row and delta:
            return row._replace(data=(row.data or {}) | delta)
        return row

    def skipped(self, request: Request, parent: Row | None, reason: str) -> NewRow:
        """Return the row that says why a request is not sent."""
        row = self._page_row(request, parent)
        if parent and row.kind == Kind.PAGE:
            self._known_links[parent.slot, request.url] = row.depth
        is_scopes_refusal = row.refusal and row.refusal != outlink_of(request).refusal
        return row if is_scopes_refusal else row._replace(refusal=reason)

    def decode(self, leases: list[Lease]) -> Request:
        row = leases[0].row
        if row.kind == REQUEST:
            return super().decode(leases)
        url = self.scope.download_url(row)
        if row.request:
            request = load_request(url, row.request, self._spider)
        else:
            request = Request(url, meta=PAGE_META)
        request.meta.update(PAGE_META, depth=row.depth)
        request.callback = self._callback
        request.errback = request.errback or ignore_failure
        request.priority = row.priority
        return request

    def carry_over(self, row: Row, redirect: Request, *, is_same_origin: bool) -> Request:
        """Give a redirect the row's meta and cb_kwargs, and within its origin its headers too."""
        if not row.request:
            return redirect
        request = load_request(redirect.url, row.request, self._spider)
        request.meta.update(redirect.meta)
        request.priority = row.priority
        return request if is_same_origin else request.replace(headers=None, cookies=None)

    def needs_download(self, lease: Lease) -> bool:
        return not staged(lease).reuses_previous

    def leases_of_item(self, item: object, request: Request | None) -> list[Lease]:
        return self.records.leases_of(item) or super().leases_of_item(item, request)

    def finished(self, lease: Lease) -> LeaseOutcome | None:
        """Return what parsing made of a page, unless its request has ended otherwise."""
        super().finished(lease)
        self.records.remove(lease)
        for child in _children_sure_to_be_queued(lease):
            if child.kind in (Kind.PAGE, Kind.REPO) and not child.refusal:
                self._known_links[lease.row.slot, child.url] = child.depth
        return staged(lease).outcome if lease.outcome is Outcome.OK else None

    def _encode_page(self, request: Request, parent: Row | None) -> NewRow:
        row = self._page_row(request, parent)
        if not _has_extras(request):
            return row
        stored = dump_request(request.replace(callback=None), self._spider, OWN_META)
        return row._replace(request=stored, priority=bounded(request.priority))

    def _page_row(self, request: Request, parent: Row | None) -> NewRow:
        outlink = outlink_of(request)
        meta = request.meta
        if not parent:
            return self.scope.row_for(outlink, meta.get("depth", 0), meta.get("found_on"))
        depth = meta.get("depth", parent.depth + outlink.step)
        return self.scope.row_for(outlink, depth, parent.name)


class RecordLeases:
    """Finds the lease of an item that is in the pipelines.

    An item holds its record and nothing else, so that it can be copied, or made a dict, or
    written to a feed. The rest of its page is found by the record's `html_sha256`.
    """

    def __init__(self) -> None:
        self._by_hash: dict[str | None, list[Lease]] = defaultdict(list)

    def add(self, lease: Lease) -> None:
        self._by_hash[_record_of(lease)["html_sha256"]].append(lease)

    def remove(self, lease: Lease) -> None:
        parsed = staged(lease).parsed
        if parsed and lease in self._by_hash.get(parsed.html_sha256, ()):
            self._by_hash[parsed.html_sha256].remove(lease)
            if not self._by_hash[parsed.html_sha256]:
                del self._by_hash[parsed.html_sha256]

    def leases_of(self, item: object) -> list[Lease]:
        """Return the leases that gave this record: none for another item, and seldom several."""
        fields = item_fields(item)
        if "html_sha256" in fields:
            leases = self._by_hash.get(str(fields["html_sha256"]), [])
            # A pipeline may have changed the URL.
            return [each for each in leases if _agrees(each, fields, "url")] or leases[-1:]
        return [
            lease
            for leases in self._by_hash.values()
            for lease in leases
            if _agrees(lease, fields, "url") and _agrees(lease, fields, "fetched_at")
        ]


def item_fields(item: object) -> Mapping[str, Any]:
    """Return the fields of an item of any type, or none for what is not an item."""
    # A record is a mapping already, and an adapter over it is several times slower.
    if isinstance(item, Mapping):
        return item
    return ItemAdapter(item) if ItemAdapter.is_item(item) else {}


def _record_of(lease: Lease) -> dict[str, Any]:
    parsed = staged(lease).parsed
    assert parsed and parsed.record
    return parsed.record


def _agrees(lease: Lease, fields: Mapping[str, Any], name: str) -> bool:
    return bool(_record_of(lease)[name] == fields.get(name))


def _children_sure_to_be_queued(lease: Lease) -> list[NewRow]:
    """Return the children that stay even if the catalog takes a site's page for a bad answer."""
    page = staged(lease)
    if VIA in (lease.row.data or ()):
        return []
    is_read_again = page.previous and not page.reuses_previous
    if is_read_again and lease.children and lease.row.kind in (Kind.PAGE, Kind.SITEMAP):
        return children_it_had_before(lease)
    return lease.children


def _has_extras(request: Request) -> bool:
    """Say whether a page's request holds more than its URL, so that it must be stored."""
    if type(request) is not Request or not OWN_META.issuperset(request.meta):
        return True
    parts = (request.errback, request.cb_kwargs, request.cookies, request.body, request.headers)
    return bool(request.priority) or any(parts)


def _as_json(value: object) -> str | bool:
    if isinstance(value, bytes):
        return value.hex()
    return False if value is False else str(value)


def ignore_failure(failure: Failure) -> None:
    """Do nothing. The engine has recorded it, and with no errback Scrapy would log it too."""
