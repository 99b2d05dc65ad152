"""Turns a response into its record and leads. Runs in a worker, for crawls and `reparse` alike."""

import hashlib
import zlib
from collections.abc import Sequence
from typing import Any

from crawler.catalog.results import Content
from crawler.errors import TOO_LARGE, BrokenBody, LimitExceeded, UnreadablePage, WrongPage
from crawler.extract.limits import MAX_SITEMAP_BYTES
from crawler.parsing.kinds import PARSERS
from crawler.parsing.messages import ParseInput, ParseResult
from crawler.parsing.processing import run_processors
from crawler.processors import Page, Result
from crawler.text.encoding import decode_html
from crawler.text.inflate import inflate


def read(source: ParseInput, keep_raw: bool) -> ParseResult:
    reading = ParseResult(Content(source.url, source.fetched_at, source.headers))
    try:
        html, is_storable = _inflated(source)
    except (BrokenBody, LimitExceeded) as error:
        reading.may_pass = isinstance(error, BrokenBody)
        reading.outcome, reading.reason = "failed", str(error) if reading.may_pass else TOO_LARGE
        return reading
    if source.kind != "sitemap":
        reading.content.html_sha256 = hashlib.sha256(html).hexdigest()
        if keep_raw and not is_storable:
            reading.gzipped = zlib.compress(html, 6, wbits=31)
    try:
        PARSERS[source.kind](source, html, reading.content)
    except WrongPage as error:
        reading.outcome = "skipped" if source.kind == "repo" else "failed"
        reading.reason = f"not the page asked for: {error}"
    except LimitExceeded as error:
        reading.outcome, reading.reason = "failed", f"past a limit: {error}"
    except Exception as error:
        # A bug of ours is a layout that we don't understand too, and its page is worth keeping.
        detail = error if isinstance(error, UnreadablePage) else repr(error)
        reading.outcome, reading.reason = "failed", f"unreadable layout: {detail}"
        reading.unreadable = True
    return reading


def process(source: ParseInput, record: dict[str, Any], processors: Sequence[str]) -> Result:
    html = decode_html(_inflated(source)[0], source.headers.get("content-type"))
    return run_processors(processors, Page(record["url"], html, record))


def _inflated(source: ParseInput) -> tuple[bytes, bool]:
    limit = MAX_SITEMAP_BYTES if source.kind == "sitemap" else source.max_size
    return inflate(source.body, limit) if source.gzipped else (source.body, False)
