"""The user names and passwords that seeds carry. They are kept in memory only."""

from base64 import b64encode
from urllib.parse import unquote_to_bytes

import ada_url

from crawler.errors import BadUsage
from crawler.urls.origins import origin_of


class Credentials:
    """HTTP Basic credentials, by origin."""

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
        """The Authorization header, only for the very scheme, host and port of a seed."""
        return self._headers.get(origin_of(url))
