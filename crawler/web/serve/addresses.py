"""Where things are on the site. None is for a thing with no address that is safe to link."""

import re
from collections.abc import Mapping
from urllib.parse import quote, urlencode

from crawler.changes import Change, ChangeRecord
from crawler.library.records import Hit, ListEntry
from crawler.urls import normalize_url

_PLAIN = re.compile(r"[\w./:~-]*", re.ASCII)


def address(path: str, given: Mapping[str, object] | None = None, /, **changed: object) -> str:
    """`path` with a query string, less what is None or empty."""
    query = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in {**(given or {}), **changed}.items()
        if value not in (None, "")
    }
    return quote(path) + (f"?{urlencode(query, safe='/:')}" if query else "")


def page_of(hit: Hit) -> str | None:
    if hit.kind == "page":
        return normalize_url(hit.url)
    return address(f"/list/{hit.repo}") if hit.kind == "list" else _details(hit.repo, hit.url)


def page_of_entry(entry: ListEntry) -> str | None:
    has_page = entry.score is not None and not entry.gone
    return _details(entry.repo, entry.url) if has_page else normalize_url(entry.url)


def page_of_change(change: ChangeRecord) -> str | None:
    """What was dropped or lost may have no page here, and a site's page never has."""
    has_page = change.change not in (Change.REMOVED, Change.GONE) and (change.repo or change.list)
    return _details(change.repo, change.url) if has_page else normalize_url(change.url)


def _details(repo: str | None, url: str) -> str:
    """Not by `address`, which is slow for the thousands of entries that a list may have."""
    return f"/project/{_quoted(repo)}" if repo else f"/link?url={_quoted(url)}"


def _quoted(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else quote(text, safe="/:")
