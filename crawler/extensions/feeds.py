"""Local feeds that lose no item in a kill.

A JSON Lines or CSV file is whole after each item, so a resumed crawl goes on where it ends. Any
other file, and any batch, has a journal of its items, from which a resumed crawl writes it again.
"""

import copy
import csv
import hashlib
import io
import json
import logging
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, Self, cast

from itemadapter import ItemAdapter
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exporters import CsvItemExporter
from scrapy.extensions import feedexport
from scrapy.extensions.feedexport import FeedSlot
from scrapy.extensions.postprocessing import PostProcessingManager

from crawler.engine.codec import pickled, unpickled
from crawler.engine.job import Job
from crawler.engine.passes import Start, lock_job
from crawler.errors import CrawlerError, StorageError
from crawler.storage.files import make_folder, storage_errors, sync_folder

logger = logging.getLogger(__name__)

LINE_FORMATS = ("jsonlines", "jsonl", "jl", "csv")


def unsafe_feeds(crawler: Crawler) -> list[str]:
    """Name the feeds that a kill or a resume would cut short."""
    exporter = crawler.get_extension(feedexport.FeedExporter)
    unsafe = []
    for uri, options in exporter.feeds.items() if exporter else ():
        is_local = uri.startswith("file:") or ":" not in uri.partition("/")[0]
        has_journals = isinstance(exporter, FeedExporter)
        if not is_local or not (has_journals or _is_line_feed(options)):
            # Without the password that an FTP or S3 address may hold.
            unsafe.append(uri.rpartition("@")[2])
    return unsafe


class FeedFile(io.FileIO):
    """An unbuffered file that keeps a failed write's error for `sync`. Scrapy would only log it."""

    def __init__(self, path: Path) -> None:
        make_folder(path.parent)
        super().__init__(path, "ab")
        sync_folder(path.parent)
        self.path = path
        self._lock = threading.Lock()
        self._error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            # After a failure the last line may be torn, and nothing must follow it.
            while rest and not self._error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._error = error
        return len(data)

    def cut(self, size: int) -> None:
        """Drop whatever follows the first `size` bytes."""
        self.truncate(min(size, self.path.stat().st_size))
        self.seek(0, os.SEEK_END)

    def sync(self) -> None:
        with self._lock, storage_errors(self.path):
            if self._error:
                raise self._error
            if not self.closed:
                os.fsync(self.fileno())

    def close(self) -> None:
        with self._lock:
            try:
                if not self.closed:
                    os.fsync(self.fileno())
            except OSError as error:
                self._error = error
            super().close()


class FileFeedStorage(feedexport.FileFeedStorage):
    """Opens a local feed for a job. Scrapy names its stats after this class."""

    def __init__(self, crawler: Crawler, uri: str, feed_options: dict[str, Any]) -> None:
        super().__init__(uri, feed_options=feed_options)
        self._crawler = crawler
        self._options = feed_options
        self._file: FeedFile | None = None
        self._failure: StorageError | None = None
        self.full_path = Path(self.path).absolute()
        # For a file with a journal: how much of it was there before the journal's items.
        self._kept_bytes: int | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, uri: str, *, feed_options: dict[str, Any]) -> Self:
        return cls(crawler, uri, feed_options)

    @property
    def _job(self) -> Job | None:
        return self._crawler.get_extension(Job)

    @property
    def is_durable(self) -> bool:
        is_special = self.full_path.exists() and not self.full_path.is_file()
        return bool(self._job and self._job.plan.storage) and not is_special

    def is_overwritten(self) -> bool:
        """Say whether to empty the file, which `-O` does only the first time in a job."""
        assert self._job
        is_new = f"feed {self.full_path}" not in self._job.state
        return is_new and bool(self._options.get("overwrite"))

    def rewrite_from(self, kept_bytes: int) -> None:
        self._kept_bytes = kept_bytes

    def open(self, spider: Spider) -> IO[bytes]:
        has_journal = self._kept_bytes is not None
        if not self.is_durable or not (has_journal or _is_line_feed(self._options)):
            return super().open(spider)
        assert self._job
        self._job.sync_before_commits(self._sync)
        try:
            with storage_errors(self.full_path):
                self._file = self._open_for(self._job)
        except StorageError as error:
            self._failure = error
            self._job.fail(error)
            return io.BytesIO()
        return cast(IO[bytes], self._file)

    def store(self, file: IO[bytes]) -> None:
        super().store(file)
        try:
            self._sync()
        except StorageError as error:
            assert self._job
            self._job.fail(error)

    def _open_for(self, job: Job) -> FeedFile:
        file = FeedFile(self.full_path)
        if self._kept_bytes is not None:
            file.cut(self._kept_bytes)
            return file
        if self.is_overwritten():
            file.cut(0)
        elif job.current.start is Start.RESUMED:
            file.cut(_end_of_last_record(self.full_path, is_csv=self._options["format"] == "csv"))
        job.remember(f"feed {self.full_path}", "")
        return file

    def _sync(self) -> None:
        if self._failure:
            raise self._failure
        if self._file:
            self._file.sync()


class Journal:
    """The items of one feed file. Its first line says which file, and each other is an item."""

    def __init__(self, path: Path) -> None:
        self.file = FeedFile(path)
        self.file.cut(_end_of_last_record(path, is_csv=False))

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
            self._locks.enter_context(lock_job(folder))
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


class ContinuingCsvExporter(CsvItemExporter):
    """Goes on under the header that a file has, where Scrapy would write a second one."""

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(file, **options)
        self._header: list[str] = []
        if isinstance(file, FeedFile) and file.tell() and self.include_headers_line:
            with suppress(csv.Error), file.path.open(encoding=self.encoding, newline="") as text:
                self._header = next(csv.reader(text, delimiter=options.get("delimiter", ",")))

    def export_item(self, item: Any) -> None:
        if self._header:
            self._go_on_under_header(item, self._header)
            self._header = []
        super().export_item(item)

    def _go_on_under_header(self, item: Any, header: list[str]) -> None:
        fields = self.fields_to_export or ItemAdapter(item).field_names()
        names = fields.values() if isinstance(fields, Mapping) else fields
        # A file with none of these columns is another table, and gets a header of its own.
        if not set(names) & set(header):
            return
        self.include_headers_line = False
        if not isinstance(fields, Mapping):
            self.fields_to_export = header
        if missing := sorted(set(names) - set(header)):
            logger.warning("The CSV feed has no column for %s. Set FEED_EXPORT_FIELDS.", missing)


def _is_line_feed(options: Mapping[str, Any]) -> bool:
    """Say whether a file with these options is whole after each line."""
    has_plain_line_ends = "a\n".encode(options.get("encoding") or "utf-8").endswith(b"a\n")
    is_plain = has_plain_line_ends and not options.get("postprocessing")
    return options.get("format") in LINE_FORMATS and is_plain


def _needs_journal(slot: FeedSlot) -> bool:
    if not (isinstance(slot.storage, FileFeedStorage) and slot.storage.is_durable):
        return False
    return bool(slot.feed_options["batch_item_count"]) or not _is_line_feed(slot.feed_options)


def _end_of_last_record(path: Path, *, is_csv: bool) -> int:
    """Find where a file's last whole record ends. A power cut can leave part of one after it."""
    end = size = quotes = 0
    with path.open("rb") as lines:
        for line in lines:
            size += len(line)
            if is_csv:
                quotes += line.count(b'"')
            if line.endswith(b"\n") and quotes % 2 == 0:
                end = size
    return end
