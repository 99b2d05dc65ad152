"""Inflates responses, and keeps a page's gzip beside its HTML, to be stored as it came."""

from codecs import BOM_UTF8
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.utils.python import binary_is_text

from crawler.engine.failures import Cause, TemporaryFailure
from crawler.errors import BrokenBody, LimitExceeded
from crawler.extract.limits import MAX_SITEMAP_BYTES
from crawler.extract.sitemap import looks_like_sitemap, peek
from crawler.spiders.codec import page_leases
from crawler.text.bodies import inflate, is_gzip

SNIFFED_BYTES = 8192
STANDARD = {b"gzip", b"x-gzip", b"deflate", b"br", b"zstd"}
# What servers write where they mean no compression.
NO_CODING = {b"", b"identity", b"none", b"binary", b"8bit", b"text", b"plain", b"utf-8", b"utf8"}


class GzippedResponse(HtmlResponse):
    """A response with the bytes that it came as. A copy of it, whose body may differ, has none."""

    gzipped_body: bytes | None = None


class CompressionMiddleware:
    """Scrapy's middleware, but quicker for gzip, and forgiving of a wrong Content-Encoding."""

    def __init__(self, stock: HttpCompressionMiddleware, max_size: int) -> None:
        self._stock = stock
        self._max_size = max_size

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        stock = HttpCompressionMiddleware.from_crawler(crawler)
        return cls(stock, crawler.settings.getint("DOWNLOAD_MAXSIZE"))

    def process_request(self, request: Request) -> None:
        request.headers.setdefault("Accept-Encoding", "gzip")

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if not response.body or "download_stopped" in response.flags:
            return response
        is_page = bool(page_leases(request)) and not request.meta.get("api")
        codings = _true_codings(response, is_page)
        if not codings:
            return response
        try:
            if is_page and codings == [b"gzip"] and "Content-Type" in response.headers:
                return self._with_gzip_kept(request, response)
            return self._inflated(request, response)
        except (BrokenBody, TemporaryFailure):
            if response.status < 300:
                raise
            # The status says all that is needed.
            return response

    def _with_gzip_kept(self, request: Request, response: Response) -> Response:
        as_sent = response.body
        max_size = request.meta.get("download_maxsize", self._max_size)
        try:
            body, is_storable = inflate(as_sent, max_size)
        except LimitExceeded:
            # A seed may be a sitemap whatever its name, and a sitemap may be larger than a page.
            if page_leases(request)[0].row.depth or not looks_like_sitemap(as_sent):
                raise
            body, is_storable = inflate(as_sent, MAX_SITEMAP_BYTES)
        del response.headers["Content-Encoding"]
        page = GzippedResponse(
            response.url,
            status=response.status,
            body=body,
            flags=response.flags,
            certificate=response.certificate,
            ip_address=response.ip_address,
            protocol=response.protocol,
        )
        # Given to the constructor, the headers would be copied.
        page.headers = response.headers
        page.gzipped_body = as_sent if is_storable else None
        return page

    def _inflated(self, request: Request, response: Response) -> Request | Response:
        try:
            return self._stock.process_response(request, response)
        except IgnoreRequest:
            raise
        except Exception as error:
            raise TemporaryFailure("body can't be inflated", cause=Cause.CUT_OFF) from error


def _true_codings(response: Response, is_page: bool) -> list[bytes]:
    """Correct Content-Encoding where the body shows it to be wrong, and return its values."""
    labels = b",".join(response.headers.getlist("Content-Encoding")).lower().split(b",")
    codings = [label.strip() for label in labels if label.strip() not in NO_CODING]
    if is_gzip(response.body):
        # A page is never a .gz file, and a sitemap is read either way.
        if is_page and codings != [b"gzip"]:
            codings = [b"gzip"] * (2 if is_gzip(peek(response.body)) else 1)
    elif codings and STANDARD.issuperset(codings) and _is_plain(response.body):
        codings = []
    if codings:
        response.headers.setlist("Content-Encoding", codings)
    else:
        response.headers.pop("Content-Encoding", None)
    return codings


def _is_plain(body: bytes) -> bool:
    """Say whether a body is text. Compressed bytes may pass for that, but not for ASCII."""
    head = body[:SNIFFED_BYTES].removeprefix(BOM_UTF8)
    return binary_is_text(head) and head[:8].isascii()
