"""Makes one record of pages with the same content, and lets each repository through once."""

import sqlite3
from typing import Any

from scrapy.exceptions import DropItem

from crawler.catalog.staged import staged
from crawler.pipelines import StagingPipeline


class DedupePipeline(StagingPipeline):
    """Without it every URL of a site is a record of its own, in the catalog and in the feeds.

    It comes after the catalog pipeline, since the catalog must hold every URL of a page to pick
    the shortest, whichever run or worker fetched it.
    """

    def open_spider(self) -> None:
        # An unnamed database spills to disk, so memory stays flat.
        self._seen = sqlite3.connect("", check_same_thread=False)
        self._seen.execute("CREATE TABLE seen (identity PRIMARY KEY) WITHOUT ROWID")

    def close_spider(self) -> None:
        self._seen.close()

    def process_item(self, item: Any) -> Any:
        identities: set[object] = set()
        for lease in self.leases_for(item):
            parsed, to_store = staged(lease).parsed, staged(lease).content
            assert parsed and parsed.record
            if "id" in parsed.record:
                identities = {parsed.record["id"]}
            else:
                identities = {parsed.html_sha256, parsed.twin_digest}
            if to_store:
                to_store.twin_digest = parsed.twin_digest
        insert = "INSERT OR IGNORE INTO seen VALUES (?)"
        if 0 in [self._seen.execute(insert, (each,)).rowcount for each in identities]:
            self._stats.inc_value("dedupe/duplicates")
            raise DropItem("Duplicate", log_level="DEBUG")
        return item
