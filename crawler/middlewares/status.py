"""Lets only pages and redirects reach a spider."""

from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, HtmlResponse, Response

from crawler.catalog.results import Kind
from crawler.engine.failures import Skipped, failure_of_status
from crawler.jobs.codec import page_leases

HTML = ("text/html", "application/xhtml+xml")


class StatusMiddleware:
    """Fails a page by its status, and stops a download that turns out not to be HTML."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls()
        crawler.signals.connect(middleware.stop_if_not_html, signals.headers_received)
        return middleware

    def stop_if_not_html(self, request: Request, headers: Headers) -> None:
        if _wants_html(request) and _media_type(headers) not in (*HTML, ""):
            # A redirect's or an error's few bytes are cheaper than a new connection.
            length = headers.get("Content-Length") or b""
            if not (length.isdigit() and int(length) <= 1024):
                raise StopDownload(fail=False)

    def process_response(self, request: Request, response: Response) -> Response:
        if not page_leases(request) or request.meta.get("api") or "reused" in response.flags:
            return response
        if failure := failure_of_status(response.status):
            raise failure
        if response.status < 300 and _wants_html(request):
            media_type = _media_type(response.headers)
            looks_html = isinstance(response, HtmlResponse) or response.body.lstrip()[:1] == b"<"
            if not (media_type in HTML or (not media_type and looks_html)):
                raise Skipped(f"not HTML ({media_type or 'no type given'})")
        return response


def _wants_html(request: Request) -> bool:
    return any(lease.row.kind == Kind.PAGE for lease in page_leases(request))


def _media_type(headers: Headers) -> str:
    return (headers.get("Content-Type") or b"").decode("latin-1").partition(";")[0].strip().lower()
