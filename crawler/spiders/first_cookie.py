"""Notices a page that would have been another, had its cookie been sent."""

import re

from scrapy.http import Response
from scrapy.settings import BaseSettings

from crawler.engine.lease import Again, Lease
from crawler.errors import BrokenBody, LimitExceeded
from crawler.text.inflate import inflate, is_gzip
from crawler.urls.parameters import SESSION_NAMES

ASKED_AGAIN = "asked_again"
# Shorter values, such as "en" and "1", are in links for other reasons.
SHORTEST_ID = 8
# A page that only sets a cookie and reloads is small.
LARGEST_GATE_BYTES = 8192
_SESSION_LINK = re.compile(rf"[?&;](?:{SESSION_NAMES})=".encode(), re.I)
_RELOAD = re.compile(
    rb"""http-equiv\s*=\s*["']?refresh|location\.reload\(|location(\.href)?\s*=\s*["']""", re.I
)


def ask_again(lease: Lease, response: Response, settings: BaseSettings) -> bool:
    """Queue the page once more if it sets a new cookie, and reloads or has session links."""
    if "Set-Cookie" not in response.headers or ASKED_AGAIN in (data := lease.row.data or {}):
        return False
    if not settings.getbool("COOKIES_ENABLED") or not (values := _new_cookie_values(response)):
        return False
    max_size = settings.getint("DOWNLOAD_MAXSIZE")
    try:
        body = inflate(response.body, max_size)[0] if is_gzip(response.body) else response.body
    except (BrokenBody, LimitExceeded):
        return False
    reloads = len(body) <= LARGEST_GATE_BYTES and (
        "Refresh" in response.headers or _RELOAD.search(body)
    )
    ids = [value for value in values if len(value) >= SHORTEST_ID]
    if not (reloads or _SESSION_LINK.search(body) or any(b"=" + each in body for each in ids)):
        return False
    lease.row = lease.row._replace(data=data | {ASKED_AGAIN: True})
    lease.set_outcome(Again.CHANGED, "to be asked again with its cookie")
    return True


def _new_cookie_values(response: Response) -> list[bytes]:
    assert response.request
    sent = (response.request.headers.get("Cookie") or b"").split(b";")
    sent_names = {pair.partition(b"=")[0].strip() for pair in sent}
    pairs = (
        each.partition(b";")[0].partition(b"=") for each in response.headers.getlist("Set-Cookie")
    )
    return [value.strip(b'" ') for name, _, value in pairs if name.strip() not in sent_names]
