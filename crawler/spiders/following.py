"""Turns a page's outlinks into requests."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.http import Response

from crawler.catalog.results import Kind, Outlink, unpack_outlinks
from crawler.catalog.staged import Staged, staged
from crawler.engine.components import extension
from crawler.engine.frontier.rows import REQUEST, Row
from crawler.engine.job import Job, has_job
from crawler.engine.lease import PARENT, Lease, leases_of
from crawler.spiders.codec import OUTLINK
from crawler.spiders.components import is_extended
from crawler.storage.outcomes import Outcome

if TYPE_CHECKING:
    from crawler.spiders.base import CatalogSpider


def lease_of(spider: "CatalogSpider", response: Response) -> Lease:
    """Under `scrapy parse` there is no job, and a lease is made up."""
    lease = next(iter(leases_of(response.request)), None)
    if not lease:
        depth = response.meta.get("depth", 0)
        lease = Lease(Row(0, response.url, response.url, REQUEST, "", depth), staged=Staged())
    if lease.row.kind == REQUEST:
        outlink = response.meta.get(OUTLINK) or spider.seed_outlink(response.url)
        staged(lease).as_page = spider.scope.row_for(outlink, lease.row.depth, lease.row.found_on)
    return lease


def requests_for(
    spider: "CatalogSpider", lease: Lease, outlinks: Iterable[Outlink]
) -> Iterator[Request]:
    row, is_in_a_job = lease.row, has_job(spider.crawler)
    deepest = _deepest_request(spider) if is_in_a_job else math.inf
    for outlink in outlinks:
        if not is_in_a_job:
            yield from _request_without_a_job(spider, outlink, row)
        elif (depth := row.depth + outlink.step) > deepest or outlink.kind == Kind.OTHER:
            # Not fetched, but "why is it missing?" should have an answer.
            lease.children.append(spider.scope.row_for(outlink, depth, row.name))
        elif not spider.codec.is_known(outlink, row):
            yield Request(outlink.url, meta={OUTLINK: outlink, PARENT: lease, "verbatim_url": True})


def previous_requests(spider: "CatalogSpider", lease: Lease) -> Iterator[Request]:
    """Follow the links that a page had at its last visit."""
    previous = staged(lease).previous
    assert previous
    # Only a failure leaves the old links standing; a page that is gone has none.
    if previous.outcome in (Outcome.OK, Outcome.MOVED, Outcome.FAILED):
        is_list = bool(previous.is_list) or previous.outcome == Outcome.MOVED
        yield from spider.requests_for(lease, unpack_outlinks(previous.leads), is_list)


@lru_cache(maxsize=1)
def _deepest_request(spider: "CatalogSpider") -> float:
    """Past the depth limit, a link that no filter and no user's code will see needs no Request."""
    if hasattr(spider, "url_filters") or is_extended(spider.crawler):
        return math.inf
    return extension(spider.crawler, Job).depth_limit or math.inf


def _request_without_a_job(
    spider: "CatalogSpider", outlink: Outlink, parent: Row
) -> Iterator[Request]:
    row = spider.scope.row_for(outlink, parent.depth + outlink.step, None)
    if not row.refusal and not spider.scope.refusal(outlink.url, 1, parent):
        yield Request(spider.codec.url_of(row), meta={OUTLINK: outlink, "depth": row.depth})
