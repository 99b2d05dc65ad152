"""Our spiders' rows: a page is queued under its key, and read as its kind."""

from collections.abc import Callable
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from twisted.python.failure import Failure

from crawler.catalog.results import Kind, Outlink
from crawler.catalog.staged import Recorded
from crawler.engine.codec import KEY, UNSTORED_META, RequestCodec, bounded
from crawler.engine.frontier.rows import REQUEST, NewRow, Row
from crawler.engine.lease import Lease, leases_of
from crawler.engine.serialization import dump_request, load_request
from crawler.spiders.scope import Scope

# The meta key under which a request says what link it follows.
OUTLINK = "outlink"
# In an outlink's `data`: nothing says that this sitemap exists.
IS_GUESS = "is_guess"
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
OWN_META = UNSTORED_META | {OUTLINK, "found_on", "is_start_request", *PAGE_META, *DELTA_META}
MAX_KNOWN_LINKS = 200_000


def outlink_of(request: Request) -> Outlink:
    """Return the link that a request follows. A middleware may have changed its URL."""
    outlink: Outlink = request.meta.get(OUTLINK) or Outlink(request.url)
    return outlink if outlink.url == request.url else outlink._replace(url=request.url)


def page_leases(request: Request) -> list[Lease]:
    """Empty unless this is a request for one of our pages, or for a batch of them."""
    leases = leases_of(request)
    return leases if leases and leases[0].row.kind != REQUEST else []


class PageCodec(RequestCodec):
    """A GET for `parse` is a page. Any other request is stored as for any spider."""

    def __init__(
        self, crawler: Crawler, scope: Scope, recorded: Recorded, callback: Callable[..., Any]
    ) -> None:
        super().__init__(crawler)
        self.scope, self._recorded, self._callback = scope, recorded, callback
        self._page_callbacks = (None, self._spider.parse, callback)
        # A site's navigation comes up on every page: the least depth of each, by where it was.
        self._known_links: dict[tuple[str, str], int] = {}

    def is_for_a_page(self, request: Request) -> bool:
        is_plain = request.method == "GET" and not request.dont_filter and KEY not in request.meta
        return is_plain and request.callback in self._page_callbacks

    def is_known(self, outlink: Outlink, parent: Row) -> bool:
        """Whether the frontier would learn nothing from this link."""
        if outlink.data or outlink.lastmod or outlink.kind not in (None, Kind.PAGE):
            return False
        known_at = self._known_links.get((parent.slot, outlink.url))
        return known_at is not None and known_at <= parent.depth + outlink.step

    def encode(self, request: Request, parent: Row | None) -> NewRow | None:
        meta = request.meta
        row: NewRow | None
        if self.is_for_a_page(request):
            row = self._page_row(request, parent)
            if request.priority or self._has_extras(request):
                plain = request.replace(callback=None)
                stored = dump_request(plain, self._spider, OWN_META)
                row = row._replace(request=stored, priority=bounded(request.priority))
        elif not (row := super().encode(request, parent)):
            return None
        if delta := {name: _plain(meta[name]) for name in DELTA_META if name in meta}:
            row = row._replace(data=(row.data or {}) | delta)
        return row

    def skipped(self, request: Request, parent: Row | None, reason: str) -> NewRow:
        """The row that says why a request is not sent."""
        row = self._page_row(request, parent)
        if parent and row.kind == Kind.PAGE:
            self._know(parent, request.url, row.depth)
        is_own_refusal = row.refusal and row.refusal != outlink_of(request).refusal
        return row if is_own_refusal else row._replace(refusal=reason)

    def decode(self, leases: list[Lease]) -> Request:
        row = leases[0].row
        if row.kind == REQUEST:
            return super().decode(leases)
        return self.page_request(self.url_of(row), row)

    def page_request(self, url: str, row: Row, **options: Any) -> Request:
        request: Request
        if row.request:
            request = load_request(url, row.request, self._spider).replace(**options)
        else:
            request = Request(url, meta=PAGE_META, **options)
        request.meta.update(PAGE_META, depth=row.depth)
        request.callback = request.callback or self._callback
        request.errback = request.errback or _outcome_is_recorded
        request.priority = row.priority
        return request

    def url_of(self, row: Row | NewRow) -> str:
        return row.url

    def finished(self, lease: Lease) -> None:
        super().finished(lease)
        self._recorded.remove(lease)
        for child in lease.children:
            if child.kind == Kind.PAGE and not child.refusal:
                self._know(lease.row, child.url, child.depth)

    def _know(self, parent: Row, url: str, depth: int) -> None:
        if len(self._known_links) >= MAX_KNOWN_LINKS:
            self._known_links.clear()
        self._known_links[parent.slot, url] = depth

    def _page_row(self, request: Request, parent: Row | None) -> NewRow:
        outlink = outlink_of(request)
        depth = request.meta.get("depth", parent.depth + outlink.step if parent else 0)
        return self.scope.row_for(
            outlink, depth, parent.name if parent else request.meta.get("found_on")
        )

    def _has_extras(self, request: Request) -> bool:
        parts = (request.errback, request.cb_kwargs, request.cookies, request.body, request.headers)
        return any(parts) or not OWN_META.issuperset(request.meta) or type(request) is not Request


def _plain(value: object) -> str | bool:
    return value.hex() if isinstance(value, bytes) else value if value is False else str(value)


def _outcome_is_recorded(failure: Failure) -> None:
    """The downloader has noted it, and with no errback Scrapy would log it as an error too."""
