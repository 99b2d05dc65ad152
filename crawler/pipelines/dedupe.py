"""Makes one record of pages with the same content, and lets each repository through once."""

import sqlite3
from typing import Any

from scrapy.exceptions import DropItem

from crawler.pipelines import StagingPipeline


class DedupePipeline(StagingPipeline):
    """Tells the catalog which pages are the same, and keeps repeats out of the feeds.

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
        """Drop an item if this run has seen its repository's id, its HTML or its twin."""
        identities: set[object] = set()
        for page in self.pages_of(item):
            parsed = page.parsed
            assert parsed and parsed.record
            if "id" in parsed.record:
                identities = {parsed.record["id"]}
            else:
                identities = {parsed.html_sha256, parsed.twin_digest}
            if page.content:
                page.content.twin_digest = parsed.twin_digest
        insert = "INSERT OR IGNORE INTO seen VALUES (?)"
        inserted = [self._seen.execute(insert, (each,)).rowcount for each in identities]
        if not all(inserted):
            self.stats.inc_value("dedupe/duplicates")
            raise DropItem("Duplicate", log_level="DEBUG")
        return item
