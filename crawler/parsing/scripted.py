"""What a site's page means for rendering: whether it lacks a browser, and where its routes lead."""

import re
from typing import TYPE_CHECKING, NamedTuple

from crawler.catalog.results import Content, Outlink
from crawler.urls.hash_routes import distinct_routes

if TYPE_CHECKING:
    from crawler.extract.web import WebPage

# A crawl with `render` adds this header to each page, "yes" or "no". It is stored with the page.
RENDERED = "x-crawler-rendered"
VALIDATORS = ("etag", "last-modified")
EMPTY_SHELL = "empty until its scripts run"
STILL_EMPTY = "empty even after its scripts ran"
_NOT_FOUND = re.compile(r"\b404\b|\bnot found\b", re.I)
_OPENING_CHARS = 40


class Look(NamedTuple):
    """What the renderer must know of a page, before and after its scripts have run."""

    is_shell: bool
    says_not_found: bool
    text_digest: str


def look_at(html: bytes, content_type: str) -> Look:
    from crawler.extract.web import read_web_page

    page = read_web_page(html, "http://page.invalid/", content_type, None)
    says_not_found = bool(_NOT_FOUND.search(page.text[:_OPENING_CHARS]))
    return Look(page.is_shell, says_not_found, page.text_digest)


def note_scripts(page: "WebPage", html: bytes, content: Content, refusal: str | None) -> None:
    if RENDERED in content.headers:
        routes = distinct_routes(page.hash_routes, html)
        content.outlinks = [
            *(content.outlinks or []),
            *(Outlink(url, refusal=refusal) for url in routes),
        ]
        content.note = STILL_EMPTY if page.is_shell else None
    elif page.is_shell:
        content.note = EMPTY_SHELL
        # They say nothing of its content, and a 304 would hide the note from the next summary.
        content.headers = {k: v for k, v in content.headers.items() if k not in VALIDATORS}
