"""The parts of a URL that name a server."""

import re

_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*://)(?:[^/?#]*@)?([^/?#]*)", re.I)


def origin_of(url: str) -> str:
    """Scheme, host and port: what one robots.txt governs."""
    match = _ORIGIN.match(url)
    return (match[1] + match[2]).lower() if match else ""


def host_of(url: str) -> str:
    """Host and any port: what keeps one pace, by http and https alike."""
    return origin_of(url).partition("://")[2]


def hostname_of(url: str) -> str:
    return re.sub(r":\d*$", "", host_of(url)).strip("[]").rstrip(".")
