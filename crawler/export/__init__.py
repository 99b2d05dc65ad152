"""Write the catalog out, in flat memory and in an order that no crawl's timing affects."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from crawler.errors import BadUsage, CrawlerError
from crawler.export.formats import RECORD_FORMATS
from crawler.export.graph import write_graphml
from crawler.export.records import RECORD_TYPES, read_records
from crawler.storage import Settings, Storage
from crawler.storage.database import Database
from crawler.storage.files import OutputFile
from crawler.storage.raw import open_raw_store
from crawler.terminal import with_progress
from crawler.text.times import Since

T = TypeVar("T")
Notify = Callable[[str], None]

# The first suffix is the format of standard output.
SUFFIXES = {
    **{what: tuple(RECORD_FORMATS) for what in RECORD_TYPES},
    "documents": tuple(RECORD_FORMATS),
    "graph": (".graphml", ".xml"),
    "sitemap": (".xml", ".txt"),
    "warc": (".warc", ".warc.gz"),
}


def export(
    what: str,
    file: str | None,
    settings: Settings,
    notify: Notify,
    *,
    since: Since | None = None,
    under: str | None = None,
) -> None:
    """Write one of `SUFFIXES` to `file`, or to standard output."""
    if what not in SUFFIXES:
        raise BadUsage(f"Can't export {what}. Choose one of: {', '.join(SUFFIXES)}.")
    if what != "documents" and (since, under) != (None, None):
        raise BadUsage(f"--since and --under are for documents, not for {what}.")
    target = OutputFile(file)
    is_folder = what == "documents" and target.is_folder
    suffix = None if is_folder else target.suffix_among(SUFFIXES[what])
    storage = Storage.from_settings(settings)
    with storage.existing_catalog() as db:
        # What reads raw pages is slow to import, and the other exports need none of it.
        if suffix is None or what == "documents":
            _export_documents(db, settings, target, suffix, notify, since=since, under=under)
        elif what == "warc":
            _export_warc(db, settings, target, suffix, notify)
        elif what == "sitemap":
            from crawler.export.sitemap import indexable_urls, write_sitemaps

            urls = indexable_urls(db, open_raw_store(settings), notify)
            write_sitemaps(urls, target, suffix, notify)
        elif what == "graph":
            with target.open() as out:
                write_graphml(db, out)
        else:
            records = read_records(what, storage, db, notify)
            with target.open() as out:
                RECORD_FORMATS[suffix](records, out, RECORD_TYPES[what])


def _export_documents(
    db: Database,
    settings: Settings,
    target: OutputFile,
    suffix: str | None,
    notify: Notify,
    *,
    since: Since | None,
    under: str | None,
) -> None:
    """Write a file in the format of `suffix` or, with none, a folder."""
    from crawler.catalog.documents import document_rules
    from crawler.export.documents import DocumentRecord, Documents
    from crawler.export.folder import write_folder
    from crawler.workers import map_on_all_cores

    documents = Documents(db, open_raw_store(settings), document_rules(settings), since, under)
    total = documents.count()
    problems = _Problems(notify, target)

    def map_with_progress(function: Callable[[T], T], items: Iterable[T]) -> Iterator[T]:
        yield from with_progress(
            map_on_all_cores(function, items), total, beside_output=target.is_stream
        )

    def read() -> Iterator[DocumentRecord]:
        yield from documents.read(problems.add, map_with_progress)
        problems.raise_if_all(total)

    if suffix is None:
        # A page that could not be read is missing from the records, but is not gone.
        folder = Path(target.name).expanduser()
        write_folder(folder, read(), lambda url: not problems.count and documents.covers(url))
    else:
        with target.open() as out:
            RECORD_FORMATS[suffix]((each._asdict() for each in read()), out, DocumentRecord)
    if documents.missed_selector:
        notify(
            "Pages on which DOCUMENT_SELECTOR matches nothing, so that the usual rules found"
            f" their text: {documents.missed_selector:,}"
        )
    problems.raise_if_any()


def _export_warc(
    db: Database, settings: Settings, target: OutputFile, suffix: str, notify: Notify
) -> None:
    from crawler.export.warc import write_warc

    problems = _Problems(notify, target)
    with target.open() as out:
        total = write_warc(db, open_raw_store(settings), out, suffix, problems.add)
        problems.raise_if_all(total)
    problems.raise_if_any()


class _Problems:
    """Names and counts the raw pages that an export could not read."""

    def __init__(self, notify: Notify, target: OutputFile) -> None:
        self._notify = notify
        self._target = target
        self.count = 0

    def add(self, problem: str) -> None:
        self.count += 1
        self._notify(problem)

    def raise_if_all(self, total: int) -> None:
        """Fail before the output is replaced, as when the raw pages' disk is not mounted."""
        if self.count and self.count >= total:
            kept = "" if self._target.is_stream else f", so {self._target.name} is left as it was"
            raise CrawlerError(
                f"No raw page could be read{kept}. Give the RAW_HTML_STORE that the crawl had,"
                " and check that its disk is mounted."
            )

    def raise_if_any(self) -> None:
        if self.count:
            raise CrawlerError(
                f"Raw pages that could not be read: {self.count:,}. The rest is written."
            )
