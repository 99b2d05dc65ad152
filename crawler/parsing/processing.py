"""Runs the user's page processors, and checks what they return."""

import pkgutil
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from crawler.errors import ProcessingFailed
from crawler.extract.limits import MAX_LINKS_PER_PAGE
from crawler.parsing.parse import ParseInput
from crawler.processors import Page, Result
from crawler.text import clean
from crawler.text.bodies import decode_html
from crawler.text.plain_json import plain_json
from crawler.urls import normalize_url


class ProcessorFailure(NamedTuple):
    """What a page processor raised. `place` is the same for all pages that fail alike."""

    reason: str
    traceback: str | None = None
    place: str = ""


def process(
    source: ParseInput, record: dict[str, Any], processors: Sequence[str]
) -> Result | ProcessorFailure:
    """Run the processors on a page that has been parsed. Runs in a worker."""
    html = decode_html(source.html(), source.headers.get("content-type"), source.url)
    try:
        return run_processors(processors, Page(record["url"], html, record, source.headers))
    except ProcessingFailed as error:
        # A traceback can't be sent to another process, but its text can.
        cause = error.__cause__ or error
        place = "".join([*traceback.format_tb(cause.__traceback__), type(cause).__name__])
        return ProcessorFailure(str(error), "".join(traceback.format_exception(cause)), place)


def run_processors(paths: Sequence[str], page: Page) -> Result:
    """Run each processor on `page` and merge what they return. A later field wins."""
    fields: dict[str, Any] = {}
    urls: dict[str, None] = {}
    for path in paths:
        try:
            result = _as_result(_load(path)(page))
            fields |= plain_json(result.fields)
            urls |= dict.fromkeys(_resolve(result.urls, page.url))
        except (Exception, SystemExit) as error:
            raise ProcessingFailed(clean(f"{path}: {type(error).__name__}: {error}")) from error
    return Result(fields, list(urls))


@cache
def _load(path: str) -> Callable[[Page], object]:
    processor: Callable[[Page], object] = pkgutil.resolve_name(path)
    return processor


def _as_result(answer: Any) -> Result:
    match answer:
        case None:
            return Result()
        case Mapping():
            return Result(answer)
        case (Mapping() | None as fields, urls):
            return Result(fields or {}, [urls] if isinstance(urls, str) else urls or ())
    raise TypeError(f"returned {answer!r:.80}, not None, a dict or a (fields, urls) pair")


def _resolve(hrefs: Iterable[str | None], base: str) -> Iterator[str]:
    for count, href in enumerate(hrefs, 1):
        if count > MAX_LINKS_PER_PAGE:
            raise ValueError(f"returned more than {MAX_LINKS_PER_PAGE:,} URLs")
        # None is what `css(...).get()` gives for a link that isn't there.
        if href is not None and (url := normalize_url(href, base)):
            yield url
