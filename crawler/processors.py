"""Page processors for `PAGE_PROCESSORS`.

A processor is a function of one `Page`. It returns None, a dict of extra fields, or a `Result`
with fields and more URLs to crawl.
"""

import dataclasses
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from crawler.text.plain_json import plain_json

if TYPE_CHECKING:
    from parsel import Selector, SelectorList

# Comments, CDATA markers and semicolons that publishers put around or between JSON values.
_WRAPPING = re.compile(r"(?:[\s;,\ufeff]|<!--|-->|<!\[CDATA\[|]]>|//|/\*|\*/)*")


@dataclasses.dataclass
class Page:
    """A fetched page. `record` holds the fields that the crawler itself read from it.

    `headers` are the response's, by lower-case name.
    """

    url: str
    html: str
    record: dict[str, Any] = dataclasses.field(default_factory=dict)
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @cached_property
    def markdown(self) -> str:
        """The main content or, for a repository, the README, as `export documents` gives it."""
        from crawler.extract.document import read_document
        from crawler.github.document import read_readme_document

        if repo := self.record.get("repo"):
            readme = read_readme_document(self.html.encode(), repo, self.url)
            return readme.markdown if readme else ""
        return read_document(self.html, self.url).markdown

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


def _json_values(script: str) -> Iterator[Any]:
    # Not strict, because recipes often have raw line breaks inside their strings.
    decoder = json.JSONDecoder(strict=False)
    position = 0
    while wrapping := _WRAPPING.match(script, position):
        try:
            value, position = decoder.raw_decode(script, wrapping.end())
            yield plain_json(value, depth=2)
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
