"""The browser's request as one of Scrapy's, and Scrapy's response as the browser takes it."""

import re

import orjson
from playwright.async_api import Cookie
from playwright.async_api import Request as BrowserRequest
from scrapy import Request
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from crawler.engine.failures import RequestFailed
from crawler.urls import origin_of

# Some requests for data are meant to stay open.
DATA_TIMEOUT_SECONDS = 15
# Scrapy sets these itself.
UNSENT = ("accept-encoding", "content-length", "host", "user-agent", "sec-ch-")
UNDELIVERED = (
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "content-disposition",
    "link",
)
META = ("untrusted", "is_interruptible", "dont_redirect", "dont_retry", "allow_offsite")
CORS = "access-control-allow-origin"
RELATIVE_IMPORT = re.compile(rb"""\b(from|import)\s*["']\.{0,2}/""")
FORWARDING_MODULE = b"export * from %(url)s; import * as m from %(url)s; export default m.default;"


def to_request(
    asked: BrowserRequest, own_meta: dict[str, object], cookies: list[Cookie], timeout: float
) -> Request:
    meta: dict[str, object] = dict.fromkeys(META, True) | own_meta
    if asked.resource_type != "script":
        meta["download_timeout"] = min(timeout, DATA_TIMEOUT_SECONDS)
    return Request(
        asked.url,
        NO_CALLBACK,
        method=asked.method,
        headers={k: v for k, v in asked.headers.items() if not k.startswith(UNSENT)},
        body=asked.post_data_buffer,
        cookies=[{"name": c["name"], "value": c["value"], "path": c["path"]} for c in cookies],
        meta=meta,
    )


def after_redirect(response: Response, asked: BrowserRequest, page_url: str) -> Response:
    """The browser has seen no redirect, and would take the answer for that of the first URL."""
    if asked.resource_type == "script":
        if "origin" in asked.headers and RELATIVE_IMPORT.search(response.body):
            return response.replace(body=FORWARDING_MODULE % {b"url": orjson.dumps(response.url)})
    elif origin_of(response.url) != origin_of(asked.url) and not asked.is_navigation_request():
        allowed = (response.headers.get(CORS) or b"").decode("latin-1")
        if allowed not in ("*", origin_of(page_url)):
            raise RequestFailed("redirects to a site that does not share it")
    return response


def headers_for_browser(response: Response, asked_url: str) -> dict[str, str]:
    headers = {
        name: (b"\n" if name == "set-cookie" else b", ").join(values).decode("latin-1")
        for raw_name, values in response.headers.items()
        if (name := raw_name.decode("latin-1").lower()) not in UNDELIVERED
    }
    # Playwright would otherwise let any page read any other site's answers.
    headers.setdefault(CORS, "about:invalid")
    if origin_of(response.url) != origin_of(asked_url):
        headers.pop("set-cookie", None)
    return headers
