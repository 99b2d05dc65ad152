"""Keeps links and redirects from leading into the crawler's own network."""

import resource
from functools import cached_property, lru_cache
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Self

from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler

from crawler.config import options
from crawler.engine import internals
from crawler.engine.job import Job, extension, require_job
from crawler.errors import PrivateAddress

MAX_IDLE_CONNECTIONS = 256
# For one header. Twisted stops at 16 KiB, and browsers at about this.
MAX_HEADER_BYTES = 256 * 1024
NAT64 = ip_network("64:ff9b::/96")


@lru_cache(maxsize=1024)
def is_private(address: str) -> bool:
    """True for loopback, private, link-local and any other address that is not public."""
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

    def trusts(self, hostname: str) -> bool:
        name = hostname.rstrip(".")
        return (
            name in self._allowed
            or name in self._job.plan.trusted_hosts
            or f"trusted {name}" in self._job.state
        )

    def trust(self, hostname: str) -> None:
        """For the rest of the job, since a resumed crawl does not send its start requests again."""
        self._job.remember(f"trusted {hostname}", "")

    def check(self, hostname: str, address: str) -> None:
        if not self.trusts(hostname) and is_private(address):
            raise PrivateAddress("private address, not in ALLOWED_PRIVATE_HOSTS")


class GuardedHandler(HTTP11DownloadHandler):
    """Checks the address that each connection has really reached, and keeps few of them idle."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        share = open_files // 4 if open_files > 0 else MAX_IDLE_CONNECTIONS
        internals.limit_idle_connections(self, min(share, MAX_IDLE_CONNECTIONS))
        internals.allow_sloppy_headers(self, MAX_HEADER_BYTES)
        if guard := crawler.get_extension(AddressGuard):
            internals.check_connections(self, guard.check)
