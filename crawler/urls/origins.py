"""The parts of a URL that name a server."""

import re
from functools import lru_cache

_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*://)(?:[^/?#]*@)?([^/?#]*)", re.I)


@lru_cache(maxsize=256)
def origin_of(url: str) -> str:
    """Scheme, host and port: what one robots.txt governs."""
    match = _ORIGIN.match(url)
    return (match[1] + match[2]).lower() if match else ""


def host_of(url: str) -> str:
    """Host and any port: what keeps one pace, by http and https alike."""
    return origin_of(url).partition("://")[2]


@lru_cache(maxsize=256)
def hostname_of(url: str) -> str:
    return re.sub(r":\d*$", "", host_of(url)).strip("[]").rstrip(".")
