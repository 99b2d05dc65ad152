"""The `site` spider's pages as sitemaps: one a host, and more where one may not hold them."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from html import escape
from urllib.parse import quote

from crawler.errors import BadUsage
from crawler.storage.output import Target
from crawler.urls.origins import origin_of

# The limits of sitemaps.org.
MAX_URLS = 50_000
MAX_BYTES = 50_000_000
XML_START = (
    b'<?xml version="1.0" encoding="UTF-8"?>\n'
    b'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
)
XML_END = b"</urlset>\n"


def write_sitemaps(
    urls: Iterable[str], target: Target, suffix: str, notify: Callable[[str], None]
) -> None:
    """A sitemap may list only one host, so `target` gets the one with the most pages."""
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
            file = target if origin == origins[0] else target.beside(_label(origin))
            rows = listed.execute("SELECT url FROM urls WHERE origin = ?", [origin])
            _write(rows, file, suffix, notify)
            notify(f"The sitemap of {origin} is {file.name}")


def _label(origin: str) -> str:
    return re.sub(r"[^\w.]+", "-", origin.removeprefix("https://"))


def _write(
    rows: Iterable[tuple[str]], target: Target, suffix: str, notify: Callable[[str], None]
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
            part, size = [], 0
        part.append(line.encode())
        size += len(line)
    yield part, True
