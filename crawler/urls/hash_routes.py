"""One URL for each page of an application that keeps its routes in the fragment."""

import re

# docsify has three names for a page, and `?id=` is a place in it.
_DOCSIFY_ALIAS = re.compile(r"((?<=/)README)?(\.md)?(\?id=[^&]*)?\Z")


def is_hash_route(url: str) -> bool:
    """Whether the fragment names a page of an application, rather than a place in a page."""
    return url.partition("#")[2].startswith(("/", "!/"))


def drop_anchor(url: str) -> str:
    """Drop a fragment that names a place in a page, and keep one that names a page."""
    address, _, fragment = url.partition("#")
    route = fragment.partition("#")[0]
    return f"{address}#{route}" if is_hash_route(url) and route not in ("/", "!/") else address


def distinct_routes(routes: list[str], html: bytes) -> list[str]:
    """The pages that the hash routes of this page lead to."""
    if b"docsify" in html:
        routes = [_DOCSIFY_ALIAS.sub("", url, count=1) for url in routes]
    return [url for url in dict.fromkeys(map(drop_anchor, routes)) if "#" in url]
