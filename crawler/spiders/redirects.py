"""A page's redirect is a new row, so scope, robots.txt and the seen set all apply to it."""

import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http import Response

from crawler.catalog.results import VIA, Content, Kind, Outlink
from crawler.catalog.staged import staged
from crawler.engine.frontier.rows import Row
from crawler.engine.headers import redirect_target
from crawler.engine.lease import Again, Lease
from crawler.engine.serialization import load_request
from crawler.extract.limits import MAX_REDIRECTS
from crawler.storage.outcomes import PERMANENT_REDIRECTS, Outcome
from crawler.text.times import iso
from crawler.urls import normalize_url
from crawler.urls.origins import origin_of

if TYPE_CHECKING:
    from crawler.spiders.base import CatalogSpider

# A page that leads on after ten seconds or more is meant to be read.
_PROMPT_REFRESH = re.compile(r"""\s*\d(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.I)


def is_redirect(response: Response) -> bool:
    return 300 <= response.status < 400 or _refresh_target(response) not in (None, response.url)


def follow(spider: "CatalogSpider", lease: Lease, response: Response) -> Iterator[Request]:
    row = lease.row
    data = _chain_after(row, response.status)
    if not (url := _target(response)):
        lease.set_outcome(Outcome.FAILED, f"HTTP {response.status} to no http(s) URL")
        return
    # Set only when rendering. A browser keeps its fragment through a redirect.
    url += response.meta.get("hash_route", "")
    # With the cookie, the same URL may answer differently.
    is_loop = url == response.url and "Set-Cookie" not in response.headers
    if is_loop or data["hops"] > MAX_REDIRECTS:
        reason = "redirect loop" if url == response.url else "too many redirects"
        lease.set_outcome(Outcome.FAILED, reason)
        return
    outlink = Outlink(url, Kind(row.kind), 0, data, row.lastmod)
    target = spider.key_for(outlink)
    if target.key == row.key:
        same_chain = (row.data or {}) | {"hops": data["hops"]}
        lease.row = row._replace(url=spider.respelled(target, url), data=same_chain)
        lease.set_outcome(Again.CHANGED, f"redirects to {url}")
    elif onward := spider.moved(lease, outlink, target):
        lease.status = response.status
        staged(lease).content = Content(response.url, iso(time.time()), outlinks=[onward])
        for request in spider.requests_for(lease, [onward], True):
            yield _with_what_was_asked(request, lease, response, spider)


def _target(response: Response) -> str | None:
    return redirect_target(response) if response.status >= 300 else _refresh_target(response)


def _refresh_target(response: Response) -> str | None:
    header = response.headers.get("Refresh")
    match = header and _PROMPT_REFRESH.match(header.decode("latin-1"))
    url = normalize_url(match[1], response.url) if match else None
    return url and url.partition("#")[0]


def _chain_after(row: Row, status: int) -> dict[str, Any]:
    """From a temporary redirect on, a chain notes its keys, since it may come back to one."""
    data = dict(row.data or {})
    data["hops"] = data.get("hops", 0) + 1
    if row.kind == Kind.PAGE and (VIA in data or status not in PERMANENT_REDIRECTS):
        data[VIA] = [*data.get(VIA, ()), row.key]
    return data


def _with_what_was_asked(
    request: Request, lease: Lease, response: Response, spider: "CatalogSpider"
) -> Request:
    """A subclass's meta and cb_kwargs go along, and within one origin its headers and cookies."""
    if not lease.row.request:
        return request
    asked = load_request(request.url, lease.row.request, spider)
    asked.meta.update(request.meta)
    asked.priority = lease.row.priority
    is_same_origin = origin_of(_target(response) or "") == origin_of(response.url)
    return asked if is_same_origin else asked.replace(headers=None, cookies=None)
