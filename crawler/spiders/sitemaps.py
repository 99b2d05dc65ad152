"""Finds a site's sitemaps: those that its robots.txt names, or else the usual one."""

from collections.abc import Iterator

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.catalog.results import Kind, Outlink
from crawler.catalog.staged import staged
from crawler.engine.failures import Skipped, request_of
from crawler.engine.headers import redirect_target
from crawler.engine.lease import Again, Lease, leases_of
from crawler.extract.limits import MAX_REDIRECTS, MAX_SITEMAP_BYTES
from crawler.extract.sniffing import looks_like_sitemap
from crawler.spiders.codec import IS_GUESS, OUTLINK, PageCodec
from crawler.spiders.scope import BLOCKED, SiteScope
from crawler.storage.outcomes import Outcome
from crawler.urls import normalize_url
from crawler.urls.sitemaps import USUAL_PATH, is_named_like_a_sitemap

MISSED = f"no sitemap at {USUAL_PATH}"


class SiteCodec(PageCodec):
    """A sitemap may be larger than a page, and a guess at one may miss."""

    def decode(self, leases: list[Lease]) -> Request:
        request, row = super().decode(leases), leases[0].row
        is_seed = row.kind == Kind.PAGE and not row.depth
        if row.kind == Kind.SITEMAP or (is_seed and is_named_like_a_sitemap(row.url)):
            request.meta["download_maxsize"] = MAX_SITEMAP_BYTES
        if _is_guess(leases[0]):
            request.errback = _guess_missed
        return request


def sitemap_requests(scope: SiteScope, origin: str, named: list[str]) -> Iterator[Request]:
    """For an origin whose robots.txt has been read. What it names may be on any host."""
    urls = filter(None, (normalize_url(url, origin) for url in named))
    outlinks = [
        Outlink(url, Kind.SITEMAP, refusal=BLOCKED if scope.is_blocked(url) else None)
        for url in urls
    ]
    found_on = f"{origin}/robots.txt" if outlinks else None
    for outlink in outlinks or [Outlink(origin + USUAL_PATH, Kind.SITEMAP, data={IS_GUESS: True})]:
        yield Request(outlink.url, meta={OUTLINK: outlink, "depth": 1, "found_on": found_on})


def check_guess(lease: Lease, response: Response) -> None:
    """Many sites answer any path with a page, or with a redirect to one."""
    if not _is_guess(lease):
        return
    if response.status < 300:
        may_be_there = looks_like_sitemap(response.body)
    else:
        url, hops = redirect_target(response) or "", (lease.row.data or {}).get("hops", 0)
        leads_on = url != response.url or "Set-Cookie" in response.headers
        may_be_there = is_named_like_a_sitemap(url) and leads_on and hops < MAX_REDIRECTS
    if not may_be_there:
        raise Skipped("something else is there")


def _is_guess(lease: Lease) -> bool:
    """A sitemap that was there at the last visit is no longer one."""
    previous = staged(lease).previous
    return IS_GUESS in (lease.row.data or ()) and not (previous and previous.outcome == Outcome.OK)


def _guess_missed(failure: Failure) -> None:
    request = request_of(failure)
    # So that it takes no page's place under CLOSESPIDER_PAGECOUNT.
    request.meta.pop("sent_at", None)
    for lease in leases_of(request):
        # A server's error gets one more try.
        if not (lease.outcome is Again.RETRY and lease.status and not lease.row.attempts):
            lease.set_outcome(Outcome.SKIPPED, f"{MISSED}: {lease.reason}")
