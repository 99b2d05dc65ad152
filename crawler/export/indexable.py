"""The pages that a site wants search engines to list."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

import orjson

from crawler.catalog.stored_pages import StoredRow, stored_pages
from crawler.errors import CrawlerError
from crawler.export.progress import with_progress
from crawler.export.workers import map_on_all_cores
from crawler.extract.web import read_web_page
from crawler.storage.database import Database
from crawler.storage.raw import RawStore
from crawler.urls import normalize_url

_PAGES = """
    SELECT p.key, p.url, v.headers, p.html_sha256
    FROM distinct_pages p LEFT JOIN visits v ON v.key = p.key WHERE p.status = 200
"""
_CANONICAL_HEADER = re.compile(r"""<([^<>]*)>[^<]*;\s*rel=["']?canonical""", re.I)
_IS_TWIN = "SELECT 1 FROM page_originals WHERE key = ? AND original = ?"
_NOINDEX = "Pages left out because they say noindex"
_NOT_CANONICAL = "Pages left out because they name another URL as canonical"
_UNCHECKED = "Pages listed unchecked because their raw pages can't be read"


def indexable_urls(db: Database, raw: RawStore, notify: Callable[[str], None]) -> Iterator[str]:
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    total = db.value(f"SELECT count(*) FROM ({_PAGES}) q")
    pages = map_on_all_cores(_read_wishes, stored_pages(db, raw, _PAGES))
    for url, canonical, remark in with_progress(pages, total, beside_output=False):
        # Of URLs with the same content we call the shortest the page, but the site may not.
        if not remark and canonical != url and not db.row(_IS_TWIN, canonical, url):
            remark = _NOT_CANONICAL
        if remark:
            counts[remark] += 1
            examples.setdefault(remark, url)
        if remark in (None, _UNCHECKED):
            yield canonical
    for remark, count in counts.items():
        notify(f"{remark}: {count:,}, such as {examples[remark]}")


def _read_wishes(stored: StoredRow) -> tuple[str, str, str | None]:
    """A page's URL, its canonical URL, and anything to remark on."""
    _, url, stored_headers, _ = stored.row
    headers = orjson.loads(stored_headers or "{}")
    try:
        page = read_web_page(
            stored.html(), url, headers.get("content-type"), headers.get("x-robots-tag")
        )
    except CrawlerError:
        return url, url, _UNCHECKED
    in_header = _CANONICAL_HEADER.search(headers.get("link", ""))
    canonical = page.canonical or (in_header and normalize_url(in_header[1], url))
    return url, canonical or url, _NOINDEX if page.noindex else None
