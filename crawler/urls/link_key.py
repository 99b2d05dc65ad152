"""The one spelling by which the catalog knows a link that names no repository."""

from urllib.parse import urlsplit

from crawler.urls import normalize_url

# A key starts as a URL with no scheme does, and so as no repository's or page's key does.
LINK_PREFIX = "//"
# PostgreSQL can't index a much longer value.
LONGEST_KEY = 2000


def link_key(url: str) -> str | None:
    """`//host/path?query#fragment`, or None for what is not an http(s) URL.

    The scheme, `www.`, the host's case, a trailing slash and `utm_` parameters make no other key.
    """
    if not (normal := normalize_url(url)):
        return None
    parts = urlsplit(normal)
    query = "&".join(each for each in parts.query.split("&") if not each.startswith("utm_"))
    key = LINK_PREFIX + parts.netloc.removeprefix("www.") + parts.path.rstrip("/")
    if query:
        key += f"?{query}"
    if fragment := parts.fragment.rstrip("/"):
        key += f"#{fragment}"
    return key[:LONGEST_KEY]
