"""Journals of items, from which a resumed crawl writes a local feed again.

Each batch has one, and so does each file that is not whole after every item, such as JSON.
"""

import copy
import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

from itemadapter import ItemAdapter
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions import feedexport
from scrapy.extensions.feedexport import FeedSlot
from scrapy.extensions.postprocessing import PostProcessingManager

from crawler.engine.codec import pickled, unpickled
from crawler.engine.job import Job
from crawler.engine.passes import Start
from crawler.errors import CrawlerError, StorageError
from crawler.extensions.feed_files import FeedFile, FileFeedStorage, is_line_feed
from crawler.storage.files import lock_folder, storage_errors

logger = logging.getLogger(__name__)


def unsafe_feeds(crawler: Crawler) -> list[str]:
    """Name the feeds that a kill or a resume would cut short."""
    exporter = crawler.get_extension(feedexport.FeedExporter)
    has_journals = isinstance(exporter, FeedExporter)
    unsafe = []
    for uri, options in exporter.feeds.items() if exporter else ():
        is_local = uri.startswith("file:") or ":" not in uri.partition("/")[0]
        if not is_local or not (has_journals or is_line_feed(options)):
            # Without the password that an FTP or S3 address may hold.
            unsafe.append(uri.rpartition("@")[2])
    return unsafe


class Journal:
    """The items of one feed file. Its first line says which file, and each other is an item."""

    def __init__(self, path: Path) -> None:
        self.file = FeedFile(path)
        self.file.cut_torn_record()

    def read_header(self) -> dict[str, Any]:
        with self.file.path.open("rb") as lines:
            return dict(json.loads(lines.readline() or "{}"))

    def write_header(self, **header: object) -> None:
        self.file.write(json.dumps(header).encode() + b"\n")
        self.file.sync()

    def items(self) -> Iterator[Any]:
        with self.file.path.open("rb") as lines:
            lines.readline()
            yield from map(unpickled, lines)

    def add(self, item: Any) -> None:
        try:
            line = pickled(item)
        except Exception:
            # Its class may be one that can't be imported.
            line = pickled(ItemAdapter(item).asdict())
        self.file.write(line.encode() + b"\n")

    def delete(self) -> None:
        self.file.close()
        self.file.path.unlink()


class FeedExporter(feedexport.FeedExporter):
    """Scrapy's feed exporter, with a journal for each local file that can't be continued."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # By a feed's URI as the user gave it, and by each file of it that is not complete.
        self._folders: dict[str, Path] = {}
        self._journals: dict[FeedSlot, Journal] = {}
        self._locks = ExitStack()
        self._failure: StorageError | None = None
        self._has_warned = False
        crawler.signals.connect(self._slot_closed, signals.feed_slot_closed)

    def open_spider(self, spider: Spider) -> None:
        super().open_spider(spider)
        job = self.crawler.get_extension(Job)
        if not job:
            return
        self._job = job
        job.sync_before_commits(self._sync)
        try:
            self.slots = [
                self._resume(slot) if _needs_journal(slot) else slot for slot in self.slots
            ]
        except CrawlerError as error:
            # Closing them would replace their files with empty ones.
            self.slots = []
            job.fail(error)

    def item_scraped(self, item: Any, spider: Spider) -> None:
        if not self._folders:
            super().item_scraped(item, spider)
            return
        counts = {slot: slot.itemcount for slot in self.slots}
        super().item_scraped(item, spider)
        try:
            # The next batch's journal comes first, so that the last journal is never a full one.
            for slot in self.slots:
                if slot.uri_template in self._folders and slot not in self._journals:
                    self._begin_journal(slot)
        except StorageError as error:
            self._failure = error
            self._job.fail(error)
        for slot, count in counts.items():
            if slot.itemcount > count and slot in self._journals:
                self._add_to_journal(item, slot)

    async def close_spider(self, spider: Spider) -> None:
        with self._locks:
            await super().close_spider(spider)
            for journal in self._journals.values():
                journal.file.close()

    def _resume(self, first: FeedSlot) -> FeedSlot:
        """Write a feed's files again from their journals, and return the slot to go on with."""
        folder = self._folder_for(first.uri_template)
        try:
            self._locks.enter_context(lock_folder(folder))
        except StorageError as error:
            logger.warning("The feed %s can lose items in a kill. %s", first.uri_template, error)
            return first
        self._folders[first.uri_template] = folder
        last = None
        with storage_errors(folder):
            for path in sorted(folder.glob("*.journal")):
                journal = Journal(path)
                header = journal.read_header()
                if self._job.current.start is Start.NEW or header.get("job") != self._job_id():
                    journal.delete()
                    continue
                if last:
                    self._complete(last)
                last = self._replay(first, journal, header)
        if not last:
            self._begin_journal(first)
        return last or first

    def _replay(self, first: FeedSlot, journal: Journal, header: dict[str, Any]) -> FeedSlot:
        slot = copy.copy(first)
        slot.batch_id = header["batch_id"]
        slot.uri = header["uri"]
        storage = slot.storage = FileFeedStorage(self.crawler, slot.uri, slot.feed_options)
        storage.rewrite_from(header["kept_bytes"])
        self._journals[slot] = journal
        try:
            for item in journal.items():
                slot.start_exporting()
                assert slot.exporter
                slot.exporter.export_item(item)
                slot.itemcount += 1
        except Exception as error:
            raise CrawlerError(
                f"The items so far of {slot.uri} don't fit the project as it is now: {error!r}"
            ) from error
        return slot

    def _complete(self, slot: FeedSlot) -> None:
        """Close a batch that was full when the crawl was killed."""
        slot.finish_exporting()
        file = slot.file
        if isinstance(file, PostProcessingManager):
            file.close()
            file = file.file
        if file:
            slot.storage.store(file)
        if not self._job.error:
            self._journals.pop(slot).delete()

    def _begin_journal(self, slot: FeedSlot) -> None:
        storage = cast(FileFeedStorage, slot.storage)
        path = self._folders[slot.uri_template] / f"{slot.batch_id:09}.journal"
        with storage_errors(path):
            kept_bytes = 0
            if storage.full_path.exists() and not storage.is_overwritten():
                kept_bytes = storage.full_path.stat().st_size
            journal = self._journals[slot] = Journal(path)
        journal.write_header(
            job=self._job_id(), batch_id=slot.batch_id, uri=slot.uri, kept_bytes=kept_bytes
        )
        storage.rewrite_from(kept_bytes)

    def _add_to_journal(self, item: Any, slot: FeedSlot) -> None:
        try:
            self._journals[slot].add(item)
        except Exception as error:
            if not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "A resume would drop items that won't pickle from %s: %s", slot.uri, error
                )

    def _slot_closed(self, slot: FeedSlot) -> None:
        """Delete the journal of a file that no later run will add to."""
        is_full = slot not in self.slots
        is_named_by_time = "time)" in slot.uri_template
        if slot in self._journals and (is_full or is_named_by_time) and not self._job.error:
            self._journals.pop(slot).delete()

    def _folder_for(self, uri_template: str) -> Path:
        jobdir = self.settings["JOBDIR"] or f".scrapy/jobs/{self._job.plan.location}"
        name = hashlib.sha1(uri_template.encode(errors="replace")).hexdigest()[:16]
        return Path(jobdir).expanduser() / "feeds" / name

    def _job_id(self) -> str:
        """Return what a journal belongs to: the job, or the pass where each starts afresh."""
        plan = self._job.plan
        return plan.location if plan.is_plain else f"{plan.store.id} {self._job.current.id}"

    def _sync(self) -> None:
        if self._failure:
            raise self._failure
        for journal in list(self._journals.values()):
            journal.file.sync()


def _needs_journal(slot: FeedSlot) -> bool:
    if not (isinstance(slot.storage, FileFeedStorage) and slot.storage.is_durable):
        return False
    return bool(slot.feed_options["batch_item_count"]) or not is_line_feed(slot.feed_options)
