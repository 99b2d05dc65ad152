"""Inflates gzip quickly, and keeps the bytes as they came, to be stored as the raw page."""

from typing import Self

from isal import isal_zlib
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from crawler.setbacks import Setback, Transient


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
        try:
            inflated = self._inflate(request, response) if encodings == [b"gzip"] else None
            return inflated or self._stock.process_response(request, response)
        except IgnoreRequest:
            raise
        except Exception as error:
            raise Transient("body can't be inflated") from error

    def _inflate(self, request: Request, response: Response) -> Response | None:
        """None for anything but one whole gzip stream, which is left to Scrapy."""
        limit = request.meta.get("download_maxsize", self._limit)
        inflater = isal_zlib.decompressobj(wbits=31)
        body = inflater.decompress(response.body, limit and limit + 1)
        if 0 < limit < len(body):
            raise Setback("larger than DOWNLOAD_MAXSIZE")
        if not inflater.eof:
            raise Transient("body cut off")
        if inflater.unused_data:
            return None
        request.meta["gzipped_body"] = response.body
        del response.headers["Content-Encoding"]
        kind = responsetypes.from_args(headers=response.headers, url=response.url, body=body)
        return kind(
            response.url,
            status=response.status,
            headers=response.headers,
            body=body,
            flags=response.flags,
            ip_address=response.ip_address,
            protocol=response.protocol,
            certificate=response.certificate,
        )
