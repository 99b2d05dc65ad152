"""Keeps links and redirects from leading into the crawler's own network."""

import logging
import resource
from functools import cached_property, lru_cache
from ipaddress import IPv6Address, ip_address, ip_network
from types import SimpleNamespace
from typing import Any, Self

from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler

from crawler.config import options
from crawler.engine import internals
from crawler.engine.job import Job, extension, require_job
from crawler.errors import PrivateAddress
from crawler.urls import hostname_of, within

logger = logging.getLogger(__name__)

NAT64 = ip_network("64:ff9b::/96")
MAX_IDLE_CONNECTIONS = 256
PRIVATE_ADDRESS = "private address, not in ALLOWED_PRIVATE_HOSTS"


@lru_cache(maxsize=1024)
def is_private(address: str) -> bool:
    """Say whether an address is loopback, private, link-local or otherwise not public."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        embedded = ip_address(parsed.packed[-4:]) if parsed in NAT64 else None
        parsed = parsed.ipv4_mapped or parsed.sixtofour or embedded or parsed
    return not parsed.is_global or parsed.is_multicast


class AddressGuard:
    """The extension that knows which hosts the user named. Only those may be private."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._allowed = frozenset(options.hosts(crawler.settings, "ALLOWED_PRIVATE_HOSTS"))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        return cls(crawler)

    @cached_property
    def _job(self) -> Job:
        return extension(self._crawler, Job)

    @cached_property
    def _start_hosts(self) -> set[str]:
        assert self._crawler.spider
        return set(map(hostname_of, self._crawler.spider.start_urls))

    def trusts(self, hostname: str) -> bool:
        name = hostname.rstrip(".")
        plan = self._job.plan
        return (
            name in self._allowed
            or name in plan.trusted_hosts
            or f"trusted {name}" in self._job.state
            or (plan.is_plain and (name in self._start_hosts or self._is_allowed_domain(name)))
        )

    def trust(self, hostname: str) -> None:
        """Trust a host for the whole job, since a resume does not send its start requests again."""
        self._job.remember(f"trusted {hostname}", "")

    def check(self, hostname: str, address: str) -> None:
        if is_private(address) and not self.trusts(hostname):
            raise PrivateAddress(PRIVATE_ADDRESS)

    def _is_allowed_domain(self, name: str) -> bool:
        # Read each time, since spiders add to the list as they run.
        domains = getattr(self._crawler.spider, "allowed_domains", None) or ()
        return within(name, {domain.lower() for domain in domains if domain})


class GuardedHandler(HTTP11DownloadHandler):
    """Checks the address that each connection has really reached, and keeps few of them idle."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._guard = crawler.get_extension(AddressGuard)
        open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._most_idle = MAX_IDLE_CONNECTIONS
        if open_files > 0:
            self._most_idle = min(open_files // 4, MAX_IDLE_CONNECTIONS)
        self._opened = 0
        self._connections = internals.connection_pool(self)
        if hasattr(self._connections, "getConnection"):
            self._get_stock_connection = self._connections.getConnection
            self._connections.getConnection = self._get_connection
        else:
            logger.warning("With this Scrapy, addresses are checked only before connecting.")

    def _get_connection(self, key: Any, endpoint: Any) -> Any:
        def connect(factory: Any) -> Any:
            return endpoint.connect(factory).addCallback(self._connected, key)

        return self._get_stock_connection(key, SimpleNamespace(connect=connect))

    def _connected(self, protocol: Any, key: Any) -> Any:
        """Look at a new connection before a byte is sent on it."""
        # A direct one's key is (scheme, host, port, bind address). A proxy's is longer or marked.
        if self._guard and len(key) == 4 and key[0] != b"http-proxy":
            try:
                self._guard.check(key[1].decode().strip("[]"), protocol.transport.getPeer().host)
            except PrivateAddress:
                protocol.transport.abortConnection()
                raise
        internals.allow_sloppy_headers(protocol)
        # Twisted keeps idle connections for every host, however many hosts there are.
        self._opened += 1
        if self._opened >= self._most_idle:
            self._opened = 0
            self._connections.closeCachedConnections()
        return protocol
