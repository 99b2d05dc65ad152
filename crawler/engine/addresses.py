"""Keeps links and redirects from leading into the crawler's own network."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network

from crawler.errors import PrivateAddress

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
    def __init__(self, allowed: Iterable[str]) -> None:
        self._allowed = frozenset(allowed)

    def trusts(self, hostname: str) -> bool:
        return hostname.rstrip(".") in self._allowed

    def check(self, hostname: str, address: str) -> None:
        if not self.trusts(hostname) and is_private(address):
            raise PrivateAddress("private address, not in ALLOWED_PRIVATE_HOSTS")
