"""Any site's HTML: its links, title and text, read as a browser would."""

import hashlib
from dataclasses import dataclass

from turbohtml import Document, Element
from w3lib.encoding import html_to_unicode

from crawler.extract.html import drop_unshown, parse_html, shown_text, title_of
from crawler.extract.limits import MAX_TEXT_CHARS
from crawler.extract.main_region import main_region
from crawler.extract.robots_tags import robots_directives
from crawler.extract.web_links import base_url, canonical_url, read_links

# Where frameworks put an application once its scripts have run.
_MOUNT_POINTS = "#app, #root, #__next, #__nuxt, #___gatsby, app-root, [data-app], [ng-view], main"
_OWN_CONTENT = "p, h1, a[href], img, video, input, pre, table"
# "Loading…" and "Please enable JavaScript to continue." are shorter than this.
_PLACEHOLDER_CHARS = 80
_SHELL_CHARS = 300


@dataclass(slots=True)
class WebPage:
    """What a page of any site says."""

    title: str | None
    # All the visible text, the main text first.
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
    # Whether it has next to nothing to show until its scripts have run.
    is_shell: bool


def read_web_page(
    body: bytes, url: str, content_type: str | None, robots_header: str | None
) -> WebPage:
    """Read a page. `robots_header` is its X-Robots-Tag headers, one a line."""
    encoding, html = html_to_unicode(content_type, body, url=url)
    page = parse_html(html)
    base, title = base_url(page, url), title_of(page)
    links, hash_routes = read_links(page, base, encoding)
    directives, canonical = robots_directives(page, robots_header), canonical_url(page, base)
    has_scripts = _has_scripts(page)
    drop_unshown(page)
    region, frames = main_region(page)
    main_text = shown_text(region)
    is_shell = has_scripts and len(main_text) < _SHELL_CHARS and _awaits_content(page, region)
    region.extract()
    text = " ".join(filter(None, [main_text, *map(shown_text, [*frames, page])]))
    return WebPage(
        title=title and title[:MAX_TEXT_CHARS],
        text=text,
        text_digest=_digest(text),
        main_digest=_digest(main_text or text),
        links=links,
        hash_routes=hash_routes,
        nofollow="nofollow" in directives,
        noindex="noindex" in directives,
        canonical=canonical,
        is_shell=is_shell,
    )


def _has_scripts(page: Document) -> bool:
    return any("json" not in (each.attr("type") or "") for each in page.iter_elements("script"))


def _awaits_content(page: Document, region: Element) -> bool:
    def is_blank(element: Element, content: str) -> bool:
        return len(shown_text(element)) < _PLACEHOLDER_CHARS and not element.select_one(content)

    mounts = page.select(_MOUNT_POINTS)
    return is_blank(region, _OWN_CONTENT) or any(
        is_blank(mount, _OWN_CONTENT if mount.tag == "main" else "a[href]") for mount in mounts
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
