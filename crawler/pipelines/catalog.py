"""Puts each record in the catalog."""

from typing import Any

from crawler.extract.model import Link
from crawler.items import Record


class CatalogPipeline:
    """Enters the record, as earlier pipelines left it, in the next group commit."""

    def process_item(self, item: Any) -> Any:
        if isinstance(item, Record):
            content = item._content
            content.record = dict(item)
            if "links" in item:
                content.links = _links(content.record.pop("links"), content.links or [])
            item._task.content = content
            item._task.settle("ok")
        return item


def _links(records: list[dict[str, Any]], extracted: list[Link]) -> list[Link]:
    repeats = {(link.url, link.section): link.repeats for link in extracted if link.repeats}
    return [
        Link(
            *(each["target"], each["url"], each["kind"], each["title"], each["description"]),
            section := tuple(each["section"]),
            repeats.get((each["url"], section), 0),
        )
        for each in records
    ]
