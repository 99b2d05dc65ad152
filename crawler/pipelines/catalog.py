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
                content.links = [
                    Link._make(map(link.get, Link._fields)) for link in content.record.pop("links")
                ]
            item._task.content = content
            item._task.settle("ok")
        return item
