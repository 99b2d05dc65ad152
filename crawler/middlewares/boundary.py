"""Keeps links and redirects from leading to private addresses and local files."""

import logging
from contextlib import suppress
from ipaddress import ip_address
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.error import DNSLookupError

from crawler.engine.addresses import PRIVATE_ADDRESS, AddressGuard, is_private
from crawler.engine.downloader import Interruption
from crawler.engine.failures import Skipped
from crawler.engine.frontier import REQUEST
from crawler.engine.job import extension
from crawler.engine.lease import leases_of
from crawler.urls import hostname_of, within

logger = logging.getLogger(__name__)

WEB = ("http://", "https://")


class BoundaryMiddleware:
    """Checks the address of every request, be it a redirect, a pipeline's or for robots.txt."""

    def __init__(self, guard: AddressGuard, interruption: Interruption) -> None:
        self._guard = guard
        self._interruption = interruption
        self._has_read_a_page = False
        self._has_warned = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(extension(crawler, AddressGuard), extension(crawler, Interruption))

    async def process_request(self, request: Request) -> None:
        if not request.url.startswith(WEB):
            found_on = next((lease.row.found_on for lease in leases_of(request)), None)
            if request.url.startswith("file:") and (found_on or "").startswith(WEB):
                raise Skipped("a web page's link to a local file")
            return
        hostname = hostname_of(request.url)
        # Looked up here, so that a private address gets no connection, by proxy or not.
        # The download handler then checks the address that it really reached.
        if self._guard.trusts(hostname):
            return
        address = await self._address_of(request)
        if not address or not is_private(address):
            return
        if self._is_the_users_own(request):
            self._guard.trust(hostname)
        else:
            self._warn_once(request)
            raise Skipped(PRIVATE_ADDRESS)

    def process_response(self, request: Request, response: Response) -> Response:
        self._has_read_a_page = True
        return response

    def _is_the_users_own(self, request: Request) -> bool:
        """Say whether it is a start request, or was made before any page was read."""
        meta = request.meta
        if meta.get("untrusted") or meta.get("redirect_times") or meta.get("is_robots_txt"):
            return False
        leases = leases_of(request)
        if leases and leases[0].row.found_on:
            return False
        return bool(leases and meta.get("is_start_request")) or not self._has_read_a_page

    def _warn_once(self, request: Request) -> None:
        # Our own spiders' summary counts them.
        is_ordinary = all(lease.row.kind == REQUEST for lease in leases_of(request))
        if is_ordinary and not self._has_warned and not request.meta.get("untrusted"):
            self._has_warned = True
            logger.warning(
                "Skipped %s, and any more like it: its address is private. "
                "To crawl it, name its host in ALLOWED_PRIVATE_HOSTS.",
                request,
            )

    async def _address_of(self, request: Request) -> str | None:
        from twisted.internet import reactor

        hostname = hostname_of(request.url)
        with suppress(ValueError):
            return str(ip_address(hostname))
        if within(hostname, {"localhost"}):
            return "127.0.0.1"
        # A name that we can't resolve fails when downloaded, unless a proxy can resolve it.
        with suppress(DNSLookupError, ValueError), self._interruption.allowed_for(request):
            lookup = reactor.resolve(hostname)  # type: ignore[arg-type]
            return str(await maybe_deferred_to_future(lookup))
        return None
