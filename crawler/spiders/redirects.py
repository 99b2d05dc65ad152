"""A page's redirect is a new row, so scope, robots.txt and the seen set all apply to it."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.http import Response

from crawler.catalog.results import Content, Kind, Outlink
from crawler.engine.headers import redirect_target
from crawler.engine.lease import Again, Lease
from crawler.engine.serialization import load_request
from crawler.extract.limits import MAX_REDIRECTS
from crawler.jobs.staged import staged
from crawler.storage.outcomes import Outcome
from crawler.text.times import iso
from crawler.urls.origins import origin_of

if TYPE_CHECKING:
    from crawler.spiders.base import CatalogSpider


def follow(spider: "CatalogSpider", lease: Lease, response: Response) -> Iterator[Request]:
    row = lease.row
    hops = (row.data or {}).get("hops", 0) + 1
    if not (url := redirect_target(response)):
        lease.set_outcome(Outcome.FAILED, f"HTTP {response.status} to no http(s) URL")
        return
    if url == response.url or hops > MAX_REDIRECTS:
        reason = "redirect loop" if url == response.url else "too many redirects"
        lease.set_outcome(Outcome.FAILED, reason)
        return
    outlink = Outlink(url, Kind(row.kind), 0, (row.data or {}) | {"hops": hops}, row.lastmod)
    target = spider.key_for(outlink)
    if target.key == row.key:
        lease.row = row._replace(url=spider.respelled(target, url), data=outlink.data)
        lease.set_outcome(Again.CHANGED, f"redirects to {url}")
    elif onward := spider.moved(lease, outlink, target):
        staged(lease).content = Content(response.url, iso(time.time()), outlinks=[onward])
        for request in spider.requests_for(lease, [onward], True):
            yield _with_what_was_asked(request, lease, response, spider)


def _with_what_was_asked(
    request: Request, lease: Lease, response: Response, spider: "CatalogSpider"
) -> Request:
    """A subclass's meta and cb_kwargs go along, and within one origin its headers and cookies."""
    if not lease.row.request:
        return request
    asked = load_request(request.url, lease.row.request, spider)
    asked.meta.update(request.meta)
    asked.priority = lease.row.priority
    is_same_origin = origin_of(redirect_target(response) or "") == origin_of(response.url)
    return asked if is_same_origin else asked.replace(headers=None, cookies=None)
