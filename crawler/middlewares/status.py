"""Lets only pages, sitemaps and redirects reach a spider."""

import re
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, HtmlResponse, Response

from crawler.catalog.results import Kind
from crawler.catalog.staged import staged
from crawler.engine.failures import Skipped, failure_of_status, redirect_target
from crawler.engine.lease import Lease
from crawler.extract.sitemap import looks_like_markup, looks_like_sitemap
from crawler.spiders.codec import page_leases
from crawler.spiders.sitemaps import check_guess
from crawler.urls import normalize_url

HTML = ("text/html", "application/xhtml+xml")
MAY_BE_A_SITEMAP = re.compile(r"xml|gzip|text/plain|octet-stream")
# A redirect's or an error's few bytes are cheaper than a new connection.
FEW_BYTES = 1024
# In the flags of a seed's response that turns out to be a sitemap.
SITEMAP_FLAG = "sitemap"
# A page that leads on after ten seconds or more is meant to be read.
_PROMPT_REFRESH = re.compile(r"""\s*\d(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.I)
_VALUES = re.compile(r'(?:"[^"]*"|[^,])+')
_MEDIA_TYPE = re.compile(r"\s*([\w.+-]+/[\w.+-]+)")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.I)
_SAYS_NOTHING = ("unknown/unknown", "application/unknown")


class StatusMiddleware:
    """Fails a page by its status, and stops a download that turns out not to be HTML."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls()
        crawler.signals.connect(middleware.stop_if_not_html, signals.headers_received)
        crawler.signals.connect(middleware.note_status, signals.response_downloaded)
        return middleware

    def note_status(self, request: Request, response: Response) -> None:
        for lease in page_leases(request):
            staged(lease).status = response.status

    def stop_if_not_html(self, request: Request, headers: Headers) -> None:
        leases = page_leases(request)
        if not leases or leases[0].row.kind != Kind.PAGE:
            return
        media_type, _ = content_type(headers)
        if media_type in (*HTML, ""):
            return
        if _is_seed(leases[0]) and MAY_BE_A_SITEMAP.search(media_type):
            return
        length = headers.get("Content-Length") or b""
        if not (length.isdigit() and int(length) <= FEW_BYTES):
            raise StopDownload(fail=False)

    def process_response(self, request: Request, response: Response) -> Response:
        leases = page_leases(request)
        if not leases or request.meta.get("api") or "reused" in response.flags:
            return response
        if failure := failure_of_status(response.status):
            raise failure
        lease = leases[0]
        if lease.row.kind == Kind.SITEMAP:
            check_guess(lease, response)
        elif lease.row.kind == Kind.PAGE and response.status < 300:
            is_whole = "download_stopped" not in response.flags
            if _is_seed(lease) and is_whole and looks_like_sitemap(response.body):
                response.flags.append(SITEMAP_FLAG)
            else:
                _require_html(response)
        return response


def is_redirect(response: Response) -> bool:
    """Say whether a response leads on, by its status or by a prompt `Refresh` header."""
    return 300 <= response.status < 400 or redirect_url(response) not in (None, response.url)


def redirect_url(response: Response) -> str | None:
    if response.status >= 300:
        return redirect_target(response)
    header = response.headers.get("Refresh")
    match = header and _PROMPT_REFRESH.match(header.decode("latin-1"))
    url = normalize_url(match[1], response.url) if match else None
    return url and url.partition("#")[0]


def content_type(headers: Headers) -> tuple[str, str]:
    """Return the media type and the charset as a browser reads them. Either may be empty.

    Of several types the last counts, and a repeat of one keeps its charset.
    """
    media_type = charset = ""
    for value in _VALUES.findall(b",".join(headers.getlist("Content-Type")).decode("latin-1")):
        match = _MEDIA_TYPE.match(value)
        if not match:
            continue
        if match[1].lower() != media_type:
            media_type = match[1].lower()
            charset = ""
        if named := _CHARSET.search(value):
            charset = named[1]
    if media_type in _SAYS_NOTHING:
        return "", charset
    return media_type, charset


def _is_seed(lease: Lease) -> bool:
    return not lease.row.depth


def _require_html(response: Response) -> None:
    media_type, charset = content_type(response.headers)
    if media_type in HTML:
        # In one spelling, for all that will read the page, now or from storage.
        response.headers["Content-Type"] = media_type + (f"; charset={charset}" if charset else "")
    elif media_type or not (type(response) is HtmlResponse or looks_like_markup(response.body)):
        raise Skipped(f"not HTML ({media_type or 'no type given'})")
