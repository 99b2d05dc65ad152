"""Lets only pages and redirects reach a spider."""

from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, HtmlResponse, Response

from crawler.engine.failures import Gone, Setback, Skipped, Transient, is_transient

GONE = (404, 410, 451)
HTML = ("text/html", "application/xhtml+xml")


class StatusMiddleware:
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
        if "tasks" not in request.meta or request.meta.get("api") or "reused" in response.flags:
            return response
        status = response.status
        if status in GONE:
            raise Gone(f"HTTP {status}", status)
        if is_transient(status):
            raise Transient(f"HTTP {status}", status)
        if status >= 400 or status < 200:
            raise Setback(f"HTTP {status}", status)
        if status < 300 and _wants_html(request):
            media_type = _media_type(response.headers)
            looks_html = isinstance(response, HtmlResponse) or response.body.lstrip()[:1] == b"<"
            if not (media_type in HTML or (not media_type and looks_html)):
                raise Skipped(f"not HTML ({media_type or 'no type given'})")
        return response


def _wants_html(request: Request) -> bool:
    return any(task.row.kind == "page" for task in request.meta.get("tasks", ()))


def _media_type(headers: Headers) -> str:
    return (headers.get("Content-Type") or b"").decode("latin-1").partition(";")[0].strip().lower()
