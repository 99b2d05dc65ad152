"""Turns a response into its record and outlinks. Runs in a worker, for crawls and `reparse`."""

import hashlib
import traceback
import zlib
from collections.abc import Sequence
from typing import Any

from crawler.catalog.results import Content, Kind
from crawler.errors import (
    TOO_LARGE,
    BrokenBody,
    LimitExceeded,
    ProcessingFailed,
    UnreadablePage,
    WrongPage,
)
from crawler.extract.limits import MAX_SITEMAP_BYTES
from crawler.parsing.kinds import PARSERS
from crawler.parsing.messages import ParseInput, ParseResult, ProcessorFailure
from crawler.parsing.processing import run_processors
from crawler.processors import Page, Result
from crawler.storage.outcomes import Outcome
from crawler.text.encoding import decode_html
from crawler.text.inflate import inflate


def read(source: ParseInput, keep_raw: bool) -> ParseResult:
    result = ParseResult(Content(source.url, source.fetched_at, source.headers))
    try:
        html, is_storable = _inflated(source)
    except (BrokenBody, LimitExceeded) as error:
        result.may_pass = isinstance(error, BrokenBody)
        result.outcome, result.reason = Outcome.FAILED, str(error) if result.may_pass else TOO_LARGE
        return result
    if source.kind != Kind.SITEMAP:
        result.content.html_sha256 = hashlib.sha256(html).hexdigest()
        if keep_raw and not is_storable:
            result.gzipped = zlib.compress(html, 6, wbits=31)
    try:
        PARSERS[source.kind](source, html, result.content)
    except WrongPage as error:
        result.outcome = Outcome.SKIPPED if source.kind == Kind.REPO else Outcome.FAILED
        result.reason = f"not the page asked for: {error}"
    except BrokenBody as error:
        result.outcome, result.reason, result.may_pass = Outcome.FAILED, str(error), True
    except LimitExceeded as error:
        result.outcome, result.reason = Outcome.FAILED, f"past a limit: {error}"
    except Exception as error:
        # A bug of ours is a layout that we don't understand too, and its page is worth keeping.
        detail = error if isinstance(error, UnreadablePage) else repr(error)
        result.outcome, result.reason = Outcome.FAILED, f"unreadable layout: {detail}"
        result.unreadable = True
    return result


def process(
    source: ParseInput, record: dict[str, Any], processors: Sequence[str]
) -> Result | ProcessorFailure:
    html = decode_html(_inflated(source)[0], source.headers.get("content-type"), source.url)
    try:
        return run_processors(processors, Page(record["url"], html, record, source.headers))
    except ProcessingFailed as error:
        # A traceback can't be sent to another process, but its text can.
        cause = error.__cause__ or error
        place = "".join([*traceback.format_tb(cause.__traceback__), type(cause).__name__])
        return ProcessorFailure(str(error), "".join(traceback.format_exception(cause)), place)


def _inflated(source: ParseInput) -> tuple[bytes, bool]:
    limit = MAX_SITEMAP_BYTES if source.kind == Kind.SITEMAP else source.max_size
    return inflate(source.body, limit) if source.gzipped else (source.body, False)
