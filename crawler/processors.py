"""Page processors for `PAGE_PROCESSORS`.

A processor is a function of one `Page`. It returns None, a dict of extra fields, or a `Result`
with fields and more URLs to crawl.
"""

import dataclasses
import json
import math
import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from functools import cache, cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from crawler.errors import ProcessingFailed
from crawler.extract.web import normalize_url
from crawler.limits import MAX_LINKS_PER_PAGE
from crawler.text import clean

if TYPE_CHECKING:
    from parsel import Selector, SelectorList

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
# Comments, CDATA markers and semicolons that publishers put around or between JSON values.
_WRAPPING = re.compile(r"(?:[\s;,\ufeff]|<!--|-->|<!\[CDATA\[|]]>|//|/\*|\*/)*")
# Well inside what JSON libraries and both databases accept.
_MAX_FIELD_DEPTH = 100


@dataclasses.dataclass
class Page:
    """A fetched page. `record` holds the fields that the crawler itself read from it."""

    url: str
    html: str
    record: dict[str, Any] = dataclasses.field(default_factory=dict)

    @cached_property
    def selector(self) -> "Selector":
        from parsel import Selector

        return Selector(text=self.html, type="html", base_url=self.url)

    def css(self, query: str) -> "SelectorList[Selector]":
        return self.selector.css(query)

    def xpath(self, query: str, **variables: Any) -> "SelectorList[Selector]":
        return self.selector.xpath(query, **variables)


class Result(NamedTuple):
    """Extra fields for the page's record, and more URLs to crawl, which may be relative."""

    fields: Mapping[str, Any] = MappingProxyType({})
    urls: Iterable[str] = ()


def json_ld(page: Page) -> dict[str, Any] | None:
    """Collect the page's schema.org JSON-LD objects, which is how blogs publish recipes."""
    objects = [
        found
        for script in page.xpath("//script[@type]")
        if script.attrib["type"].strip().lower().startswith("application/ld+json")
        for value in _json_values(script.xpath("string()").get(""))
        for found in _graph_objects(value)
    ]
    return {"json_ld": objects} if objects else None


def run_processors(paths: Sequence[str], page: Page) -> Result:
    """Run each processor on `page` and merge what they return. A later field wins."""
    fields: dict[str, Any] = {}
    urls: dict[str, None] = {}
    for path in paths:
        try:
            result = _as_result(_load(path)(page))
            fields |= _plain(result.fields)
            urls |= dict.fromkeys(_resolve(result.urls, page.url))
        except (Exception, SystemExit) as error:
            raise ProcessingFailed(clean(f"{path}: {type(error).__name__}: {error}")) from error
    return Result(fields, list(urls))


def _json_values(script: str) -> Iterator[Any]:
    # Not strict, because recipes often have raw line breaks inside their strings.
    decoder = json.JSONDecoder(strict=False)
    position = 0
    while wrapping := _WRAPPING.match(script, position):
        try:
            value, position = decoder.raw_decode(script, wrapping.end())
            yield _plain(value, depth=2)
        except (ValueError, RecursionError):
            return


def _graph_objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for member in value:
            yield from _graph_objects(member)
    elif isinstance(value, dict):
        if "@type" in value or value.keys() - {"@context", "@graph", "@id"}:
            yield {key: member for key, member in value.items() if key != "@graph"}
        yield from _graph_objects(value.get("@graph"))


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


def _plain(value: object, depth: int = 0) -> Any:
    """Return `value` as JSON that every database and export format can hold."""
    if depth > _MAX_FIELD_DEPTH:
        raise ValueError(f"a field is nested more than {_MAX_FIELD_DEPTH} deep")
    match value:
        case None | bool():
            return value
        case str():
            return str(_UNSTORABLE.sub("", value))
        case int():
            return int(value) if -(2**63) <= value < 2**63 else str(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
        case Mapping():
            return {_plain(str(key)): _plain(member, depth + 1) for key, member in value.items()}
        case set() | frozenset():
            return _plain(sorted(value, key=str), depth)
        case list() | tuple():
            return [_plain(member, depth + 1) for member in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _plain(dataclasses.asdict(value), depth)
    raise TypeError(f"a field of type {type(value).__name__} is not JSON")
