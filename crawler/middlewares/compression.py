"""Leaves a page's gzip as it came: a worker inflates it, and it is stored as the raw page."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from crawler.engine.failures import Transient
from crawler.text.inflate import inflate

# A body this small may be a rate-limit page, which the back-off middleware must be able to read.
SMALL_BYTES = 8192


class CompressionMiddleware:
    """Other encodings, which servers send unasked now and then, go to Scrapy's middleware."""

    def __init__(self, stock: HttpCompressionMiddleware, limit: int) -> None:
        self._stock, self._limit = stock, limit

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        stock = HttpCompressionMiddleware.from_crawler(crawler)
        return cls(stock, crawler.settings.getint("DOWNLOAD_MAXSIZE"))

    def process_request(self, request: Request) -> None:
        request.headers.setdefault("Accept-Encoding", "gzip")

    def process_response(self, request: Request, response: Response) -> Request | Response:
        encodings = response.headers.getlist("Content-Encoding")
        if not encodings or not response.body:
            return response
        if encodings != [b"gzip"] or "tasks" not in request.meta:
            try:
                return self._stock.process_response(request, response)
            except IgnoreRequest:
                raise
            except Exception as error:
                raise Transient("body can't be inflated") from error
        request.meta["gzipped_body"] = response.body
        is_page = "Content-Type" in response.headers and not request.meta.get("api")
        if is_page and len(response.body) > SMALL_BYTES:
            return response
        body, _ = inflate(response.body, request.meta.get("download_maxsize", self._limit))
        del response.headers["Content-Encoding"]
        kind = responsetypes.from_args(headers=response.headers, url=response.url, body=body)
        return kind(response.url, status=response.status, headers=response.headers, body=body)
