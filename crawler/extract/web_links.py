"""Where a site's page leads."""

import re
from collections.abc import Iterator
from functools import lru_cache

from turbohtml import Document

from crawler.errors import LimitExceeded
from crawler.extract.limits import MAX_LINKS_PER_PAGE
from crawler.urls import encode_query, normalize_url
from crawler.urls.hash_routes import is_hash_route

_REFRESH = re.compile(
    r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.I | re.S
)
_LINKING = ("a", "area", "frame", "iframe", "link", "meta")
# Links whose meaning depends on nothing, on the page's origin, and on its folder.
_SHARED = re.compile(r"(https?://[^/\\\s])|(/)|[\w.][^:]*\Z")
_LONGEST_REMEMBERED = 500
_normalize_once = lru_cache(maxsize=20_000)(normalize_url)


def base_url(page: Document, url: str) -> str:
    hrefs = (base.attr("href") for base in page.iter_elements("base"))
    href = next((href for href in hrefs if href is not None), None)
    return (href and normalize_url(href, url)) or url


def canonical_url(page: Document, base: str) -> str | None:
    for link in page.iter_elements("link"):
        if "canonical" in (link.attr("rel") or "").lower().split() and (href := link.attr("href")):
            return normalize_url(href.partition("#")[0], base)
    return None


def read_links(page: Document, base: str, encoding: str) -> tuple[list[str], list[str]]:
    """The page's links with no fragment, and then those of its hash routes with theirs."""
    hrefs = [href for href in _hrefs(page) if href is not None]
    if len(hrefs) > MAX_LINKS_PER_PAGE:
        raise LimitExceeded(f"more than {MAX_LINKS_PER_PAGE:,} links")
    hrefs = list(dict.fromkeys(hrefs))
    path = base.partition("#")[0].partition("?")[0]
    folder = path[: path.rfind("/") + 1]
    origin = path[: path.find("/", len("https://")) + 1]

    def resolve(href: str) -> str | None:
        href = encode_query(href, encoding)
        # A site's pages repeat the same few hundred links.
        if origin and len(href) < _LONGEST_REMEMBERED and (shared := _SHARED.match(href)):
            return _normalize_once(href, None if shared[1] else origin if shared[2] else folder)
        return normalize_url(href, base)

    links = map(resolve, dict.fromkeys([href.partition("#")[0] for href in hrefs]))
    routes = (normalize_url(href, base) for href in hrefs if "#/" in href or "#!" in href)
    return (
        list(dict.fromkeys(filter(None, links))),
        list(dict.fromkeys(url for url in routes if url and is_hash_route(url))),
    )


def _hrefs(page: Document) -> Iterator[str | None]:
    for element in page.iter_elements(_LINKING):
        tag = element.tag
        if tag in ("a", "area"):
            yield element.attr("href")
        elif tag == "link":
            if {"next", "prev", "previous"} & set((element.attr("rel") or "").lower().split()):
                yield element.attr("href")
        elif tag != "meta":
            yield element.attr("src") or None
        elif (element.attr("http-equiv") or "").lower() == "refresh":
            refresh = _REFRESH.match(element.attr("content") or "")
            yield refresh and (refresh[1] or refresh[2] or refresh[3])
