"""Local JSON Lines and CSV feeds that lose no item in a kill, and go on where they stopped."""

import csv
import io
import logging
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self, cast

from itemadapter import ItemAdapter
from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.exporters import CsvItemExporter
from scrapy.extensions.feedexport import FileFeedStorage
from scrapy.utils.conf import feed_complete_default_values_from_settings

from crawler.engine.job import Job
from crawler.engine.passes import Start
from crawler.errors import StorageError
from crawler.storage.files import make_folder, storage_errors, sync_folder

logger = logging.getLogger(__name__)

LINE_FORMATS = ("jsonlines", "jsonl", "jl", "csv")


def is_line_feed(options: Mapping[str, Any]) -> bool:
    """Whether a file with these options is whole after each line."""
    has_plain_line_ends = "a\n".encode(options.get("encoding") or "utf-8").endswith(b"a\n")
    is_plain = has_plain_line_ends and not options.get("postprocessing")
    return options.get("format") in LINE_FORMATS and is_plain


def unsafe_feeds(crawler: Crawler) -> list[str]:
    """The feeds that a kill or a resume would cut short."""
    settings, unsafe = crawler.settings, []
    for uri, given in settings.getdict("FEEDS").items():
        options = feed_complete_default_values_from_settings(given, settings, str(uri))
        is_local = str(uri).startswith("file:") or ":" not in str(uri).partition("/")[0]
        if not (is_local and is_line_feed(options)):
            # Without the password that an FTP or S3 address may hold.
            unsafe.append(str(uri).rpartition("@")[2])
    return unsafe


class FeedFile(io.FileIO):
    """Unbuffered, so that each item reaches the file in one write. Scrapy only logs a failure."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "ab")
        self.path, self._lock = path, threading.Lock()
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

    def sync(self) -> None:
        with self._lock, storage_errors(self.path):
            if self._error:
                raise self._error
            if not self.closed:
                os.fsync(self.fileno())

    def close(self) -> None:
        try:
            self.sync()
        finally:
            with self._lock:
                super().close()


class DurableFeedStorage(FileFeedStorage):
    """In a job, `-O` empties a file only the first time that the job opens it."""

    def __init__(self, crawler: Crawler, uri: str, feed_options: dict[str, Any]) -> None:
        super().__init__(uri, feed_options=feed_options)
        self._crawler, self._options = crawler, feed_options

    @classmethod
    def from_crawler(cls, crawler: Crawler, uri: str, *, feed_options: dict[str, Any]) -> Self:
        return cls(crawler, uri, feed_options)

    def open(self, spider: Spider) -> IO[bytes]:
        job, path = self._crawler.get_extension(Job), Path(self.path).absolute()
        is_special = path.exists() and not path.is_file()
        if not job or not job.plan.storage or not is_line_feed(self._options) or is_special:
            return super().open(spider)
        try:
            with storage_errors(path):
                file = self._open_for(job, path)
        except StorageError as error:
            job.committer.syncs.append(lambda failure=error: _raise(failure))  # type: ignore[misc]
            job.fail(error)
            return io.BytesIO()
        job.committer.syncs.append(file.sync)
        return cast(IO[bytes], file)

    def _open_for(self, job: Job, path: Path) -> FeedFile:
        make_folder(path.parent)
        file = FeedFile(path)
        if self._options.get("overwrite") and f"feed {path}" not in job.state:
            file.truncate(0)
        elif job.current.start is Start.RESUMED:
            file.truncate(_end_of_last_record(path, is_csv=self._options["format"] == "csv"))
        file.seek(0, os.SEEK_END)
        sync_folder(path.parent)
        job.remember(f"feed {path}", "")
        return file


def _raise(error: StorageError) -> None:
    raise error


def _end_of_last_record(path: Path, *, is_csv: bool) -> int:
    """A power cut, or a kill in the middle of one write, can leave part of a record after it."""
    end = size = quotes = 0
    with path.open("rb") as lines:
        for line in lines:
            size += len(line)
            quotes += line.count(b'"') if is_csv else 0
            if line.endswith(b"\n") and quotes % 2 == 0:
                end = size
    return end


class ContinuingCsvExporter(CsvItemExporter):
    """Goes on under the header that a file has, where Scrapy would write a second one."""

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(file, **options)
        self._header: list[str] = []
        self._delimiter = options.get("delimiter", ",")
        if isinstance(file, FeedFile) and file.tell() and self.include_headers_line:
            with suppress(csv.Error), file.path.open(encoding=self.encoding, newline="") as text:
                self._header = next(csv.reader(text, delimiter=self._delimiter))

    def export_item(self, item: Any) -> None:
        if self._header:
            self._go_on_under_header(item)
        super().export_item(item)

    def _go_on_under_header(self, item: Any) -> None:
        header, self._header = self._header, []
        fields = self.fields_to_export or ItemAdapter(item).field_names()
        names = fields.values() if isinstance(fields, Mapping) else fields
        # A file with none of these columns is another table, and gets a header of its own.
        if set(names) & set(header):
            self.include_headers_line = False
            if not isinstance(fields, Mapping):
                self.fields_to_export = header
            if missing := sorted(set(names) - set(header)):
                logger.warning(
                    "The CSV feed has no column for %s. Set FEED_EXPORT_FIELDS.", missing
                )
