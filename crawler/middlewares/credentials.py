"""Sends a seed's user name and password to that seed's origin."""

from base64 import b64encode
from typing import Self
from urllib.parse import unquote_to_bytes

import ada_url
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawler.errors import BadUsage
from crawler.urls import origin_of


class Credentials:
    """HTTP Basic credentials, by origin. They are kept in memory only."""

    def __init__(self) -> None:
        self._headers: dict[str, bytes] = {}

    def __bool__(self) -> bool:
        return bool(self._headers)

    def take_from(self, url: str) -> None:
        parsed = ada_url.URL(url)
        if parsed.username or parsed.password:
            header = b"Basic " + b64encode(unquote_to_bytes(f"{parsed.username}:{parsed.password}"))
            if self._headers.setdefault(parsed.origin, header) != header:
                raise BadUsage(f"The seeds give two logins for {parsed.origin}. Keep one.")

    def header_for(self, url: str) -> bytes | None:
        """Return the Authorization header, for the very scheme, host and port of a seed."""
        return self._headers.get(origin_of(url))


class CredentialsMiddleware:
    """Adds the header for the download only, since a retry or a redirect would store it."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        credentials = getattr(crawler.spider, "seed_credentials", None)
        if not credentials:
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
