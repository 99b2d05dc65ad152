"""Keeps each record's raw page."""

from typing import Any

from crawler.items import Record


class RawHtmlPipeline:
    """Enters the page in the next group commit, which stores it before its record.

    The file is named by its content's hash and written atomically; see `crawler.storage.raw`.
    """

    def process_item(self, item: Any) -> Any:
        if isinstance(item, Record):
            item._task.raw = item._raw
        return item
