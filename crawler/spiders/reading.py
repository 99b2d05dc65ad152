"""Hands a page to a worker process, and sets its outcome by the answer."""

import re
import time
from typing import TYPE_CHECKING

from scrapy.http import Headers

from crawler.catalog.results import Content, Kind
from crawler.catalog.staged import staged
from crawler.engine.components import extension
from crawler.engine.failures import Postponed
from crawler.engine.lease import Again, Lease
from crawler.extensions.workers import Workers
from crawler.parsing.parse import RENDERED, ParseInput
from crawler.storage.outcomes import Outcome
from crawler.text.times import iso

if TYPE_CHECKING:
    from crawler.spiders.base import CatalogSpider

STORED_HEADERS = (
    "content-language",
    "content-type",
    "etag",
    "last-modified",
    "link",
    "x-robots-tag",
    RENDERED,
)
_SECRET_HEADER = re.compile(r"cookie|authorization|authentication|token$|api-?key|session-?id")


def readable_headers(headers: Headers) -> dict[str, str]:
    """By lower-case name, a repeated one's values a line each, and no cookies or credentials."""
    return {
        name: b"\n".join(values).decode("latin-1")
        for raw_name, values in headers.items()
        if values and not _SECRET_HEADER.search(name := raw_name.decode("latin-1").lower())
    }


async def read_page(
    spider: "CatalogSpider", lease: Lease, body: bytes, gzipped: bool, headers: dict[str, str]
) -> Content | None:
    """None if the page is to be asked for again."""
    row = staged(lease).as_page or lease.row
    parse_input = ParseInput(
        kind=Kind(row.kind),
        url=spider.recorded_url(row),
        depth=row.depth,
        fetched_at=iso(time.time()),
        body=body,
        gzipped=gzipped,
        headers=headers,
        data=row.data or {},
        max_size=spider.settings.getint("DOWNLOAD_MAXSIZE"),
    )
    spider.complete(parse_input)
    try:
        result = await extension(spider.crawler, Workers).parse(lease, parse_input)
    except Postponed:
        lease.set_outcome(Again.POSTPONED)
        return None
    if result.may_pass:
        lease.set_outcome(Again.RETRY, result.reason)
        return None
    lease.set_outcome(Outcome(result.outcome), result.reason)
    content = result.content
    content.headers = {name: headers[name] for name in STORED_HEADERS if name in content.headers}
    spider.amend(lease, content)
    return content
