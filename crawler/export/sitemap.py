"""The `site` spider's pages as a sitemap, or as several where one may not hold them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from html import escape
from urllib.parse import quote

from crawler.errors import BadUsage
from crawler.storage.database import Database
from crawler.storage.output import Target

# The limits of sitemaps.org.
MAX_URLS = 50_000
MAX_BYTES = 50_000_000
XML_START = (
    b'<?xml version="1.0" encoding="UTF-8"?>\n'
    b'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
)
XML_END = b"</urlset>\n"


def write_sitemaps(
    db: Database, target: Target, suffix: str, notify: Callable[[str], None]
) -> None:
    urls = (
        quote(url, safe="%/:?#[]@!$&'()*+,;=")
        for (url,) in db.stream(
            "SELECT DISTINCT url FROM distinct_pages WHERE status = 200 ORDER BY url"
        )
    )
    is_xml = suffix == ".xml"
    lines = (f"<url><loc>{escape(url)}</loc></url>\n" if is_xml else f"{url}\n" for url in urls)
    # No file is replaced until all are written.
    with ExitStack() as files:
        for number, (part, is_last) in enumerate(_parts(lines), 1):
            if target.is_stream and not is_last:
                raise BadUsage("These pages need more than one sitemap. Name a file with -o.")
            file = target.numbered(number) if number > 1 else target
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
