"""Lets only pages, sitemaps and redirects reach a spider."""

import re
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, HtmlResponse, Response

from crawler.catalog.results import Kind
from crawler.engine.failures import Skipped, failure_of_status
from crawler.engine.lease import Lease
from crawler.extract.sniffing import looks_like_markup, looks_like_sitemap
from crawler.middlewares.content_type import content_type
from crawler.spiders.codec import page_leases
from crawler.spiders.sitemaps import check_guess

HTML = ("text/html", "application/xhtml+xml")
MAY_BE_A_SITEMAP = re.compile(r"xml|gzip|text/plain|octet-stream")
# A redirect's or an error's few bytes are cheaper than a new connection.
FEW_BYTES = 1024


class StatusMiddleware:
    """Fails a page by its status, and stops a download that turns out not to be HTML."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls()
        crawler.signals.connect(middleware.stop_if_not_html, signals.headers_received)
        return middleware

    def stop_if_not_html(self, request: Request, headers: Headers) -> None:
        leases = page_leases(request)
        if not leases or leases[0].row.kind != Kind.PAGE:
            return
        media_type, _ = content_type(headers)
        if media_type in (*HTML, "") or (
            _is_seed(leases[0]) and MAY_BE_A_SITEMAP.search(media_type)
        ):
            return
        length = headers.get("Content-Length") or b""
        if not (length.isdigit() and int(length) <= FEW_BYTES):
            raise StopDownload(fail=False)

    def process_response(self, request: Request, response: Response) -> Response:
        leases = page_leases(request)
        if not leases or request.meta.get("api") or "reused" in response.flags:
            return response
        if failure := failure_of_status(response.status):
            raise failure
        lease = leases[0]
        if lease.row.kind == Kind.SITEMAP:
            check_guess(lease, response)
        elif lease.row.kind == Kind.PAGE and response.status < 300:
            is_whole = "download_stopped" not in response.flags
            if _is_seed(lease) and is_whole and looks_like_sitemap(response.body):
                lease.row = lease.row._replace(kind=Kind.SITEMAP)
            else:
                _require_html(response)
        return response


def _is_seed(lease: Lease) -> bool:
    return not lease.row.depth


def _require_html(response: Response) -> None:
    media_type, charset = content_type(response.headers)
    if media_type in HTML:
        # In one spelling, for all that will read the page, now or from storage.
        response.headers["Content-Type"] = media_type + (f"; charset={charset}" if charset else "")
    elif media_type or not (type(response) is HtmlResponse or looks_like_markup(response.body)):
        raise Skipped(f"not HTML ({media_type or 'no type given'})")
