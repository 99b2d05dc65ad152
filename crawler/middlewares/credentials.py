"""Sends a seed's user name and password to that seed's origin."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawler.scope.credentials import Credentials


class CredentialsMiddleware:
    """The header is there for the download only, since a retry or a redirect would store it."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (credentials := getattr(crawler.spider, "seed_credentials", None)):
            raise NotConfigured
        return cls(credentials)

    def process_request(self, request: Request) -> None:
        if header := self._credentials.header_for(request.url):
            request.headers.setdefault("Authorization", header)

    def process_response(self, request: Request, response: Response) -> Response:
        self._take_back(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._take_back(request)

    def _take_back(self, request: Request) -> None:
        header = self._credentials.header_for(request.url)
        if header and request.headers.get("Authorization") == header:
            del request.headers["Authorization"]
