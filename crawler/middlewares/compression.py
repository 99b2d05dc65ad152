"""Leaves a page's gzip as it came: a worker inflates it, and it is stored as the raw page."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response

from crawler.engine.failures import Cause, TemporaryFailure
from crawler.jobs.codec import page_leases
from crawler.spiders.arguments import is_users
from crawler.text.inflate import inflate

# A body this small may be a rate-limit page, which the back-off middleware must be able to read.
SMALL_BYTES = 8192
USERS_COMPONENTS = ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "EXTENSIONS")


class GzippedResponse(HtmlResponse):
    """A response with the bytes that it came as. A copy of it, whose body may differ, has none."""

    gzipped_body: bytes | None = None


class CompressionMiddleware:
    """A body is inflated here too if anything of the user's may read it."""

    def __init__(self, stock: HttpCompressionMiddleware, limit: int, bodies_are_read: bool) -> None:
        self._stock, self._limit, self._bodies_are_read = stock, limit, bodies_are_read

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        settings = crawler.settings
        orders = [order for name in USERS_COMPONENTS for order in settings.getdict(name).values()]
        has_added = any(order is not None for order in orders)
        has_added |= len(settings.getdict("ADDONS")) > 1 or is_users(crawler.spidercls)
        stock = HttpCompressionMiddleware.from_crawler(crawler)
        return cls(stock, settings.getint("DOWNLOAD_MAXSIZE"), bodies_are_read=has_added)

    def process_request(self, request: Request) -> None:
        request.headers.setdefault("Accept-Encoding", "gzip")

    def process_response(self, request: Request, response: Response) -> Request | Response:
        encodings = response.headers.getlist("Content-Encoding")
        if not encodings or not response.body:
            return response
        is_page = page_leases(request) and not request.meta.get("api")
        if not is_page or encodings != [b"gzip"] or "Content-Type" not in response.headers:
            return self._inflated(request, response)
        as_sent = response.body
        if self._bodies_are_read or len(as_sent) <= SMALL_BYTES:
            body, _ = inflate(as_sent, request.meta.get("download_maxsize", self._limit))
            del response.headers["Content-Encoding"]
        else:
            body = as_sent
        page = GzippedResponse(
            response.url,
            status=response.status,
            headers=response.headers,
            body=body,
            flags=response.flags,
            certificate=response.certificate,
            ip_address=response.ip_address,
            protocol=response.protocol,
        )
        page.gzipped_body = as_sent
        return page

    def _inflated(self, request: Request, response: Response) -> Request | Response:
        try:
            return self._stock.process_response(request, response)
        except IgnoreRequest:
            raise
        except Exception as error:
            raise TemporaryFailure("body can't be inflated", cause=Cause.CUT_OFF) from error
