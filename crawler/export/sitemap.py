"""Write the pages that search engines may list as sitemaps, one or more for each host."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from html import escape
from urllib.parse import quote

import orjson

from crawler.catalog.visits import StoredRow, stored_pages
from crawler.errors import BadUsage, CrawlerError
from crawler.export.folder import origin_label
from crawler.extract.web import read_web_page
from crawler.storage.database import Database
from crawler.storage.files import OutputFile
from crawler.storage.raw import RawStore
from crawler.terminal import with_progress
from crawler.urls import normalize_url, origin_of
from crawler.workers import map_on_all_cores

_PAGES = """
    SELECT p.key, p.url, v.headers, p.html_sha256
    FROM distinct_pages p LEFT JOIN visits v ON v.key = p.key WHERE p.status = 200
"""
_CANONICAL_HEADER = re.compile(r"""<([^<>]*)>[^<]*;\s*rel=["']?canonical""", re.I)
_IS_TWIN = "SELECT 1 FROM page_originals WHERE key = ? AND original = ?"
_NOINDEX = "Pages left out because they say noindex"
_NOT_CANONICAL = "Pages left out because they name another URL as canonical"
_UNCHECKED = "Pages listed unchecked because their raw pages can't be read"

# The limits of sitemaps.org.
MAX_URLS = 50_000
MAX_BYTES = 50_000_000
XML_START = (
    b'<?xml version="1.0" encoding="UTF-8"?>\n'
    b'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
)
XML_END = b"</urlset>\n"


def indexable_urls(db: Database, raw: RawStore, notify: Callable[[str], None]) -> Iterator[str]:
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    total = db.value(f"SELECT count(*) FROM ({_PAGES}) q")
    pages = map_on_all_cores(_read_tags, stored_pages(db, raw, _PAGES))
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


def _read_tags(stored: StoredRow) -> tuple[str, str, str | None]:
    """Return a page's URL, its canonical URL, and anything to remark on."""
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


def write_sitemaps(
    urls: Iterable[str], target: OutputFile, suffix: str, notify: Callable[[str], None]
) -> None:
    """Write a sitemap for each host. `target` gets the host with the most pages."""
    # A temporary database, which groups any number of URLs in flat memory.
    with closing(sqlite3.connect("")) as listed:
        listed.execute("CREATE TABLE urls (origin, url, PRIMARY KEY (origin, url)) WITHOUT ROWID")
        listed.executemany(
            "INSERT OR IGNORE INTO urls VALUES (?, ?)", ((origin_of(url), url) for url in urls)
        )
        by_size = "SELECT origin FROM urls GROUP BY origin ORDER BY count(*) DESC, origin"
        origins = [origin for (origin,) in listed.execute(by_size)]
        if target.is_stream or len(origins) < 2:
            _write(listed.execute("SELECT url FROM urls"), target, suffix, notify)
            if len(origins) > 1:
                notify("Search engines want a sitemap for each host. To get those, use -o FILE.")
            return
        for origin in origins:
            file = target if origin == origins[0] else target.beside(origin_label(origin))
            rows = listed.execute("SELECT url FROM urls WHERE origin = ?", [origin])
            _write(rows, file, suffix, notify)
            notify(f"The sitemap of {origin} is {file.name}")


def _write(
    rows: Iterable[tuple[str]], target: OutputFile, suffix: str, notify: Callable[[str], None]
) -> None:
    urls = (quote(url, safe="%/:?#[]@!$&'()*+,;=") for (url,) in rows)
    is_xml = suffix == ".xml"
    lines = (f"<url><loc>{escape(url)}</loc></url>\n" if is_xml else f"{url}\n" for url in urls)
    # No file is replaced until all are written.
    with ExitStack() as files:
        for number, (part, is_last) in enumerate(_parts(lines), 1):
            if target.is_stream and not is_last:
                raise BadUsage("These pages need more than one sitemap. Name a file with -o.")
            file = target.beside(str(number)) if number > 1 else target
            out = files.enter_context(file.open())
            out.writelines([XML_START, *part, XML_END] if is_xml else part)
            out.flush()
    if number > 1:
        notify(
            f"One sitemap can't hold these pages, so there are {number}: {target.name} to "
            f"{file.name}. Name each in robots.txt."
        )


def _parts(lines: Iterable[str]) -> Iterator[tuple[list[bytes], bool]]:
    part: list[bytes] = []
    size = 0
    for line in lines:
        if len(part) == MAX_URLS or size + len(line) > MAX_BYTES:
            yield part, False
            part = []
            size = 0
        part.append(line.encode())
        size += len(line)
    yield part, True
