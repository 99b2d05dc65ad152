"""Scrapy's Referer header, but not for the links that our spiders follow unless it is asked for."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.spidermiddlewares import referer

from crawler.spiders.codec import OUTLINK
from crawler.spiders.components import asks_for_referer


class RefererMiddleware(referer.RefererMiddleware):
    """A header would have to be stored with every queued link."""

    is_asked_for = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = super().from_crawler(crawler)
        middleware.is_asked_for = asks_for_referer(crawler.settings)
        return middleware

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        if OUTLINK in request.meta and not self.is_asked_for:
            return request
        return super().get_processed_request(request, response)
