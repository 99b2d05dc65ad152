"""Local feed files that are synced before each commit, and that a resumed crawl continues.

A JSON Lines or CSV file is whole after each item, so a resumed crawl goes on where it ends.
"""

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
from scrapy.extensions import feedexport

from crawler.engine.job import Job
from crawler.engine.passes import Start
from crawler.errors import StorageError
from crawler.storage.files import make_folder, storage_errors, sync_path

logger = logging.getLogger(__name__)

LINE_FORMATS = ("jsonlines", "jsonl", "jl", "csv")


class FeedFile(io.FileIO):
    """An unbuffered file that keeps a failed write's error for `sync`. Scrapy would only log it."""

    def __init__(self, path: Path) -> None:
        make_folder(path.parent)
        super().__init__(path, "ab")
        sync_path(path.parent)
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

    def cut_torn_record(self, *, is_csv: bool = False) -> None:
        """Drop what follows the last whole record, as a power cut can leave."""
        end = size = quotes = 0
        with self.path.open("rb") as lines:
            for line in lines:
                size += len(line)
                if is_csv:
                    quotes += line.count(b'"')
                if line.endswith(b"\n") and quotes % 2 == 0:
                    end = size
        self.cut(end)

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
        """Have `open` keep only that much of the file, since a journal has the rest."""
        self._kept_bytes = kept_bytes

    def open(self, spider: Spider) -> IO[bytes]:
        has_journal = self._kept_bytes is not None
        if not self.is_durable or not (has_journal or is_line_feed(self._options)):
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
            file.cut_torn_record(is_csv=self._options["format"] == "csv")
        job.remember(f"feed {self.full_path}", "")
        return file

    def _sync(self) -> None:
        if self._failure:
            raise self._failure
        if self._file:
            self._file.sync()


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


def is_line_feed(options: Mapping[str, Any]) -> bool:
    """Say whether a file with these options is whole after each line."""
    has_plain_line_ends = "a\n".encode(options.get("encoding") or "utf-8").endswith(b"a\n")
    is_plain = has_plain_line_ends and not options.get("postprocessing")
    return options.get("format") in LINE_FORMATS and is_plain
