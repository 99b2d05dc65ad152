"""Scrapy's cookies, at no cost until a site sets one."""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.engine import internals

if TYPE_CHECKING:
    from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
    from scrapy.http.cookies import CookieJar


class LazyCookiesMiddleware:
    """Stands in for Scrapy's middleware, whose import brings in `requests` and a suffix list."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.jars: defaultdict[Any, CookieJar] = defaultdict(_new_jar)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if not self.jars and not request.cookies:
            return
        # Scrapy would replace a Cookie header that the user set. A retry's is ours, and stale.
        is_a_copy = "retry_times" in request.meta or "redirect_times" in request.meta
        if is_a_copy or "Cookie" not in request.headers:
            self._stock.process_request(request)

    def process_response(self, request: Request, response: Response) -> Response:
        if "Set-Cookie" in response.headers:
            self._stock.process_response(request, response)
        return response

    @cached_property
    def _stock(self) -> "CookiesMiddleware":
        from scrapy.downloadermiddlewares.cookies import CookiesMiddleware

        internals.use_bundled_suffix_list()
        stock = CookiesMiddleware.from_crawler(self._crawler)
        stock.jars = self.jars
        return stock


def _new_jar() -> "CookieJar":
    from scrapy.http.cookies import CookieJar

    return CookieJar()
