"""What happens to a record: its raw page, its catalog rows, then the feeds."""

from collections.abc import Mapping
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler

from crawler.catalog.store import CatalogStore
from crawler.engine.components import extension
from crawler.engine.job import Job
from crawler.engine.lease import Lease


class StagingPipeline:
    """Stages its writes with the item's lease. They are committed before that is acknowledged."""

    def __init__(self, crawler: Crawler, store: CatalogStore) -> None:
        self._stats, self._store = crawler.stats, store

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        store = extension(crawler, Job).plan.store
        assert isinstance(store, CatalogStore)
        return cls(crawler, store)

    def leases_for(self, item: Any) -> list[Lease]:
        """None for an item that is no record, such as a subclass's own."""
        return self._store.recorded.leases_for(fields_of(item))


def fields_of(item: Any) -> Mapping[str, Any]:
    # A record is a mapping already, and an adapter over it is several times slower.
    if isinstance(item, Mapping):
        return item
    return ItemAdapter(item) if ItemAdapter.is_item(item) else {}
