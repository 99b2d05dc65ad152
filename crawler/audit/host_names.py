"""Tell a host that no longer exists from a name service that does not work."""

import socket

_NO_SUCH_NAME = (socket.EAI_NONAME, socket.EAI_NODATA)
# Not GITHUB_URL's host, which may be found on a network that knows no public name.
_KNOWN_NAME = "github.com"


def is_vanished(hostname: str) -> bool:
    """Some systems deny every name while offline, so a name that does exist must be found."""
    return _lookup_error(hostname) in _NO_SUCH_NAME and _lookup_error(_KNOWN_NAME) is None


def _lookup_error(hostname: str) -> int | None:
    try:
        socket.getaddrinfo(hostname, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        return getattr(error, "errno", None) or 0
    return None
