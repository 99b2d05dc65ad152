"""The raw pages as a web archive."""

from collections.abc import Callable
from io import BytesIO
from typing import BinaryIO
from uuid import NAMESPACE_URL, uuid5

import orjson
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from crawler import __version__
from crawler.catalog.visits import stored_pages
from crawler.errors import UnreadablePage
from crawler.storage.database import Database
from crawler.storage.raw import RawStore
from crawler.text import clean

RAW_PAGES = """
    SELECT key, url, headers, fetched_at, html_sha256 FROM visits WHERE html_sha256 IS NOT NULL
"""
# The stored body is decoded and whole, so these no longer describe it.
TRANSPORT_HEADERS = ("content-encoding", "content-length", "transfer-encoding")


def write_warc(
    db: Database, raw: RawStore, out: BinaryIO, suffix: str, on_problem: Callable[[str], None]
) -> int:
    """Write a response record for each raw page, and return how many pages there are.

    `on_problem` is told of each that can't be read.
    """
    writer = WARCWriter(out, gzip=suffix.endswith(".gz"))
    about = {"software": f"awesome-crawler {__version__}", "format": "WARC File Format 1.0"}
    writer.write_record(writer.create_warcinfo_record(None, about))
    count = 0
    for stored in stored_pages(db, raw, RAW_PAGES):
        count += 1
        _, url, headers, fetched_at, sha256 = stored.row
        try:
            body = stored.html()
        except UnreadablePage as error:
            on_problem(f"{url}: {error}")
            continue
        record_id = uuid5(NAMESPACE_URL, f"{url} {fetched_at} {sha256}")
        record = writer.create_warc_record(
            clean(url),
            "response",
            payload=BytesIO(body),
            length=len(body),
            http_headers=_http_headers(orjson.loads(headers or "{}"), len(body)),
            warc_headers_dict={"WARC-Date": fetched_at, "WARC-Record-ID": f"<{record_id.urn}>"},
        )
        writer.write_record(record)
    return count


def _http_headers(stored: dict[str, str], length: int) -> StatusAndHeaders:
    headers = [
        (name, clean(line))
        for name, value in stored.items()
        if name.lower() not in TRANSPORT_HEADERS
        for line in value.splitlines()
    ]
    if "content-type" not in map(str.lower, stored):
        headers.append(("Content-Type", "text/html"))
    headers.append(("Content-Length", str(length)))
    return StatusAndHeaders("200 OK", headers, protocol="HTTP/1.1")
