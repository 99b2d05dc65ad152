"""Puts each record in the catalog."""

from dataclasses import replace
from typing import Any

from crawler.extract.model import Link
from crawler.pipelines import StagingPipeline
from crawler.spiders.codec import item_fields


class CatalogPipeline(StagingPipeline):
    """Stores the record as earlier pipelines left it. A field that they removed is as parsed."""

    def process_item(self, item: Any) -> Any:
        for page in self.pages_of(item):
            parsed = page.parsed
            assert parsed and parsed.record
            record = {**parsed.record, **item_fields(item), "html_sha256": parsed.html_sha256}
            links = parsed.links
            if "links" in record:
                links = _links(record.pop("links"), parsed.links)
            # The dedupe pipeline says which pages are the same.
            page.content = replace(parsed, record=record, links=links, twin_digest="")
        return item


def _links(records: list[dict[str, Any]], parsed: list[Link] | None) -> list[Link]:
    """Return an item's links. Each gets back the fields that were parsed and that an item lacks."""
    originals = {(link.url, link.section): link for link in reversed(parsed or ())}
    links = []
    for each in records:
        section = tuple(each["section"])
        original = originals.get((each["url"], section))
        links.append(
            Link(
                target=each["target"],
                url=each["url"],
                kind=each["kind"],
                title=each["title"],
                description=each["description"],
                section=section,
                repeats=original.repeats if original else 0,
                homepage=original.homepage if original else None,
            )
        )
    return links
