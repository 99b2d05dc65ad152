"""Puts each record in the catalog."""

from dataclasses import replace
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from twisted.python.failure import Failure

from crawler.catalog.staged import staged
from crawler.catalog.store import CatalogStore
from crawler.extract.model import Link
from crawler.pipelines import StagingPipeline, fields_of


class CatalogPipeline(StagingPipeline):
    """Stores the record as earlier pipelines left it. A field that they removed is as parsed."""

    def __init__(self, crawler: Crawler, store: CatalogStore) -> None:
        super().__init__(crawler, store)
        store.keeps_records = True
        crawler.signals.connect(self._pipeline_failed, signals.item_error)

    def process_item(self, item: Any) -> Any:
        for lease in self.leases_for(item):
            parsed = staged(lease).parsed
            assert parsed and parsed.record
            record: dict[str, Any] = {
                **parsed.record,
                **fields_of(item),
                "html_sha256": parsed.html_sha256,
            }
            links = _links(record.pop("links"), parsed.links) if "links" in record else parsed.links
            # The dedupe pipeline says which pages are the same.
            staged(lease).content = replace(parsed, record=record, links=links, twin_digest="")
        return item

    def _pipeline_failed(self, item: Any, failure: Failure) -> None:
        for lease in self.leases_for(item):
            lease.error = f"error in an item pipeline: {failure.value!r}"


def _links(records: list[dict[str, Any]], parsed: list[Link] | None) -> list[Link]:
    repeats = {(link.url, link.section): link.repeats for link in parsed or () if link.repeats}
    return [
        Link(
            target=each["target"],
            url=each["url"],
            kind=each["kind"],
            title=each["title"],
            description=each["description"],
            section=(section := tuple(each["section"])),
            repeats=repeats.get((each["url"], section), 0),
        )
        for each in records
    ]
