"""What a crawl reads off any site's page: its links, title, text and robots tags."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from turbohtml import Document, Element
from w3lib.encoding import html_to_unicode

from crawler.errors import LimitExceeded
from crawler.extract.html import base_url, drop_unshown, parse_html, shown_text, title_of
from crawler.extract.limits import MAX_LINKS_PER_PAGE, MAX_TEXT_CHARS
from crawler.extract.main_text import main_region
from crawler.urls import encode_query, is_hash_route, normalize_url

_LINKING_TAGS = ("a", "area", "frame", "iframe", "link", "meta")
_REFRESH = re.compile(
    r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.I | re.S
)
# Links whose meaning depends on nothing, on the page's origin, and on its folder.
_SHARED_LINK = re.compile(r"(https?://[^/\\\s])|(/)|[\w.][^:]*\Z")
_LONGEST_CACHED_LINK = 500
_normalize_cached = lru_cache(maxsize=20_000)(normalize_url)

_ROBOT_NAMES = {"robots", "awesome-crawler"}
# Directives that are followed by a colon, as an agent's name is.
_VALUED_DIRECTIVES = re.compile(r"max-[a-z-]+|unavailable_after")
_AGENT_PREFIX = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)")

# Where frameworks put an application once its scripts have run.
_MOUNT_POINTS = "#app, #root, #__next, #__nuxt, #___gatsby, app-root, [data-app], [ng-view], main"
_OWN_CONTENT = "p, h1, a[href], img, video, input, pre, table"
# "Loading…" and "Please enable JavaScript to continue." are shorter than this.
_PLACEHOLDER_CHARS = 80
_SHELL_CHARS = 300
_LOADING = re.compile(r"(?:loading|please wait)(?:\b[\w ]{0,30}(?:\.\.\.|…))?", re.I)


@dataclass(slots=True)
class WebPage:
    """What a page of any site says."""

    title: str | None
    # All the visible text, the main region's first.
    text: str
    text_digest: str
    # A digest of the text without the menus, sidebars and footers around it.
    main_digest: str
    links: list[str]
    # Links such as "#/page" and "#!/page", whole. Only a browser can open them.
    hash_routes: list[str]
    nofollow: bool
    noindex: bool
    canonical: str | None
    # Where it leads, if it has next to no text and redirects by a <meta> tag.
    redirects_to: str | None
    # Whether it has next to nothing to show until its scripts have run.
    is_shell: bool


def read_web_page(
    body: bytes, url: str, content_type: str | None, robots_header: str | None
) -> WebPage:
    """Read a page as a browser would. `robots_header` is its X-Robots-Tag headers, one a line."""
    encoding, html = html_to_unicode(content_type, body, url=url)
    page = parse_html(html)
    base = base_url(page, url)
    title = title_of(page)
    hrefs = _distinct_hrefs(page)
    directives = _robots_directives(page, robots_header)
    canonical = _canonical_url(page, base)
    refresh_url = _refresh_url(page, base)
    has_scripts = _has_scripts(page)

    drop_unshown(page)
    region, around = main_region(page)
    main_text = shown_text(region)
    is_shell = has_scripts and len(main_text) < _SHELL_CHARS and _awaits_content(page, region)
    is_stub = len(main_text) < _SHELL_CHARS and refresh_url != url
    region.extract()
    text = " ".join(filter(None, [main_text, *map(shown_text, [*around, page])]))
    return WebPage(
        title=title and title[:MAX_TEXT_CHARS],
        text=text,
        text_digest=_digest(text),
        main_digest=_digest(main_text or text),
        links=_links(hrefs, base, encoding),
        hash_routes=_hash_routes(hrefs, base),
        nofollow="nofollow" in directives,
        noindex="noindex" in directives,
        canonical=canonical,
        redirects_to=refresh_url if is_stub else None,
        is_shell=is_shell,
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _distinct_hrefs(page: Document) -> list[str]:
    hrefs = [_href(element) for element in page.iter_elements(_LINKING_TAGS)]
    found = [href for href in hrefs if href is not None]
    if len(found) > MAX_LINKS_PER_PAGE:
        raise LimitExceeded(f"more than {MAX_LINKS_PER_PAGE:,} links")
    return list(dict.fromkeys(found))


def _href(element: Element) -> str | None:
    tag = element.tag
    if tag in ("a", "area"):
        return element.attr("href")
    if tag == "link":
        return element.attr("href") if _relations(element) & {"next", "prev", "previous"} else None
    if tag != "meta":
        return element.attr("src") or None
    if (element.attr("http-equiv") or "").lower() != "refresh":
        return None
    refresh = _REFRESH.match(element.attr("content") or "")
    return refresh and (refresh[1] or refresh[2] or refresh[3])


def _relations(link: Element) -> set[str]:
    return set((link.attr("rel") or "").lower().split())


def _links(hrefs: list[str], base: str, encoding: str) -> list[str]:
    """Return the distinct absolute URLs, without their fragments."""
    path = base.partition("#")[0].partition("?")[0]
    folder = path[: path.rfind("/") + 1]
    origin = path[: path.find("/", len("https://")) + 1]

    def resolve(href: str) -> str | None:
        href = encode_query(href, encoding)
        shared = _SHARED_LINK.match(href)
        if not (origin and shared and len(href) < _LONGEST_CACHED_LINK):
            return normalize_url(href, base)
        # A site's pages repeat the same few hundred links, so give the cache the least base.
        if shared[1]:
            return _normalize_cached(href, None)
        return _normalize_cached(href, origin if shared[2] else folder)

    links = map(resolve, dict.fromkeys([href.partition("#")[0] for href in hrefs]))
    return list(dict.fromkeys(filter(None, links)))


def _hash_routes(hrefs: list[str], base: str) -> list[str]:
    urls = (normalize_url(href, base) for href in hrefs if "#/" in href or "#!" in href)
    return list(dict.fromkeys(url for url in urls if url and is_hash_route(url)))


def _canonical_url(page: Document, base: str) -> str | None:
    for link in page.iter_elements("link"):
        href = link.attr("href")
        if href and "canonical" in _relations(link):
            return normalize_url(href.partition("#")[0], base)
    return None


def _refresh_url(page: Document, base: str) -> str | None:
    for meta in page.iter_elements("meta"):
        href = _href(meta)
        # One in <noscript> leads to a plea to turn scripts on.
        if href and not meta.closest("noscript"):
            return normalize_url(href, base)
    return None


def _robots_directives(page: Document, headers: str | None) -> set[str]:
    """Return what the meta tags and X-Robots-Tag headers ask of us, such as "noindex"."""
    texts = [
        meta.attr("content") or ""
        for meta in page.iter_elements("meta")
        if (meta.attr("name") or "").strip().lower() in _ROBOT_NAMES
    ]
    for header in (headers or "").splitlines():
        texts += _directives_for_us(header)
    # Only "none" standing alone counts: "max-image-preview: none" is about images.
    found = set(re.split(r"[\s,;]+", re.sub(r":\s+", ":", ",".join(texts).lower())))
    if "none" in found:
        found |= {"noindex", "nofollow"}
    return found


def _directives_for_us(header: str) -> Iterator[str]:
    is_for_us = True
    for directive in header.lower().split(","):
        prefixed = _AGENT_PREFIX.match(directive)
        if prefixed and not _VALUED_DIRECTIVES.fullmatch(prefixed[1]):
            is_for_us = prefixed[1] in _ROBOT_NAMES
            directive = prefixed[2]
        if is_for_us:
            yield directive


def _has_scripts(page: Document) -> bool:
    return any("json" not in (each.attr("type") or "") for each in page.iter_elements("script"))


def _awaits_content(page: Document, region: Element) -> bool:
    """Tell whether a page has only a placeholder where its text should be."""

    def is_blank(element: Element, content: str) -> bool:
        return len(shown_text(element)) < _PLACEHOLDER_CHARS and not element.select_one(content)

    heading = region.select_one("h1")
    below_heading = shown_text(region).removeprefix(shown_text(heading) if heading else "")
    if _LOADING.fullmatch(below_heading.strip() or shown_text(region)):
        return True
    mounts = page.select(_MOUNT_POINTS)
    return is_blank(region, _OWN_CONTENT) or any(
        is_blank(mount, _OWN_CONTENT if mount.tag == "main" else "a[href]") for mount in mounts
    )
