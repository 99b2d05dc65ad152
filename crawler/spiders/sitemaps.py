"""Finds a site's sitemaps: those that its robots.txt names, or else the usual one."""

from collections.abc import Iterator

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.catalog.results import Kind, Outlink
from crawler.catalog.staged import staged
from crawler.engine.failures import Skipped, classify, redirect_target, request_of
from crawler.engine.lease import Again, Lease, LeaseOutcome, leases_of, yields_outcomes
from crawler.extract.limits import MAX_REDIRECTS, MAX_SITEMAP_BYTES
from crawler.extract.sitemap import looks_like_sitemap
from crawler.spiders.codec import OUTLINK, PageCodec
from crawler.spiders.scope import BLOCKED, SiteScope
from crawler.storage.outcomes import Outcome
from crawler.urls import USUAL_SITEMAP_PATH, is_named_like_a_sitemap, normalize_url

# In an outlink's `data`: nothing says that this sitemap exists.
IS_GUESS = "is_guess"


class SiteCodec(PageCodec):
    """Lets a sitemap be larger than a page, and lets a guess at one miss."""

    def decode(self, leases: list[Lease]) -> Request:
        request = super().decode(leases)
        row = leases[0].row
        is_seed = row.kind == Kind.PAGE and not row.depth
        if row.kind == Kind.SITEMAP or (is_seed and is_named_like_a_sitemap(row.url)):
            request.meta["download_maxsize"] = MAX_SITEMAP_BYTES
        if _is_guess(leases[0]):
            request.errback = _guess_missed
        return request


def sitemap_requests(scope: SiteScope, origin: str, named: list[str]) -> Iterator[Request]:
    """Yield a request for each sitemap that a robots.txt names, on any host, or for a guess."""
    urls = filter(None, (normalize_url(url, origin) for url in named))
    outlinks = [
        Outlink(url, Kind.SITEMAP, refusal=BLOCKED if scope.is_blocked(url) else None)
        for url in urls
    ]
    found_on = f"{origin}/robots.txt" if outlinks else None
    guess = Outlink(origin + USUAL_SITEMAP_PATH, Kind.SITEMAP, data={IS_GUESS: True})
    for outlink in outlinks or [guess]:
        yield Request(outlink.url, meta={OUTLINK: outlink, "depth": 1, "found_on": found_on})


def check_guess(lease: Lease, response: Response) -> None:
    """Raise `Skipped` if a guess gave no sitemap. Many sites answer any path with a page."""
    if not _is_guess(lease):
        return
    if response.status < 300:
        may_be_there = looks_like_sitemap(response.body)
    else:
        url = redirect_target(response) or ""
        hops = (lease.row.data or {}).get("hops", 0)
        leads_on = url != response.url or "Set-Cookie" in response.headers
        may_be_there = is_named_like_a_sitemap(url) and leads_on and hops < MAX_REDIRECTS
    if not may_be_there:
        raise Skipped("something else is there")


def _is_guess(lease: Lease) -> bool:
    previous = staged(lease).previous
    was_there = previous and previous.outcome == Outcome.OK
    return IS_GUESS in (lease.row.data or ()) and not was_there


@yields_outcomes
def _guess_missed(failure: Failure) -> Iterator[LeaseOutcome]:
    """Record a missed guess as skipped, and as no page under CLOSESPIDER_PAGECOUNT."""
    assert failure.value is not None
    request = request_of(failure)
    missed = classify(failure.value, request)
    (lease,) = leases_of(request)
    # A server's error gets one more try.
    if missed.outcome is Again.RETRY and missed.status and not lease.row.attempts:
        yield LeaseOutcome(Again.RETRY, missed.reason, missed.status, counts_as_page=False)
    else:
        reason = f"no sitemap at {USUAL_SITEMAP_PATH}: {missed.reason}"
        yield LeaseOutcome(Outcome.SKIPPED, reason, counts_as_page=False)
