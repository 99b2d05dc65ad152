"""Lets through one record a repository id, and one for pages with the same content."""

import sqlite3
from typing import Any

from scrapy.exceptions import DropItem

from crawler.items import PageItem, RepoItem


class DedupePipeline:
    """Comes after the catalog, which must learn every name that a record was found under.

    The catalog merges by the same identities, and across runs and workers too.
    """

    def open_spider(self) -> None:
        # An unnamed database spills to disk, so memory stays flat.
        self._seen = sqlite3.connect("", check_same_thread=False)
        self._seen.execute("CREATE TABLE seen (identity PRIMARY KEY) WITHOUT ROWID")

    def close_spider(self) -> None:
        self._seen.close()

    def process_item(self, item: Any) -> Any:
        if isinstance(item, RepoItem):
            identities = [item["id"]]
        elif isinstance(item, PageItem):
            identities = [item["html_sha256"], item._content.twin_digest]
        else:
            return item
        insert = "INSERT OR IGNORE INTO seen VALUES (?)"
        if 0 in [self._seen.execute(insert, (each,)).rowcount for each in identities]:
            raise DropItem(f"Duplicate: {item['url']}", log_level="DEBUG")
        return item
