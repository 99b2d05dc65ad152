"""Writes a catalog to one file, which `restore` reads. docs/backup.md describes the format."""

import base64
import bz2
import gzip
import hashlib
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from types import SimpleNamespace
from typing import IO, Any

import orjson

from crawler import __version__
from crawler.catalog.copying import ColumnTypes, holds_a_crawl, select_sql, tables_of
from crawler.catalog.writer import named_pages
from crawler.engine.frontier import REQUEST
from crawler.errors import StorageError, UnreadablePage
from crawler.storage import Storage
from crawler.storage.database import Database, Record, chunked
from crawler.storage.raw import RawStore
from crawler.storage.schemas import CATALOG
from crawler.text.times import iso

FORMAT = "awesome-crawler backup"
VERSION = 1
MANIFEST = "manifest.json"
# `embed` makes the first two again, and the last is about one machine's files.
LEFT_OUT = ("embedding", "vectors", "loose_pages")
OUR_ARGUMENTS = {
    "seeds",
    "seed_count",
    "follow",
    "search",
    "domains",
    "include",
    "exclude",
    "record",
    "dont_record",
    "render",
}
# By table. The column holds a JSON object, alone or after the spider's name.
ARGUMENTS_COLUMN = {"jobs": "arguments", "site_passes": "crawl"}
# Enough of a frontier for `status` and `export outcomes`. The rest holds cookies and pickles.
JOB_COLUMNS = {
    "digest": "TEXT",
    "pass_id": "INTEGER",
    "started_at": "REAL",
    "depth_limit": "INTEGER",
    "finished": "INTEGER",
}
URL_COLUMNS = {
    "key": "TEXT",
    "kind": "TEXT",
    "lane": "TEXT",
    "depth": "INTEGER",
    "barred": "INTEGER",
    "state": "TEXT",
    "outcome": "TEXT",
    "reason": "TEXT",
    "found_on": "TEXT",
    "data": "TEXT",
}


@dataclass
class Manifest:
    """What a backup says of itself."""

    made_at: str
    release: str
    catalog_format: int
    # The jobs' locations, in the order of their numbers in the file.
    jobs: list[str] = field(default_factory=list)
    format: str = FORMAT
    version: int = VERSION


@dataclass
class Summary:
    """A backup's manifest, how many raw pages it holds, and how many more its records name."""

    manifest: Manifest
    pages: int = 0
    missing_pages: int = 0


def write_backup(storage: Storage, out: IO[bytes], raw: RawStore | None) -> Summary:
    """Write the catalog as it is at one moment, with the pages in `raw` if that is given."""
    # Without `seek`, or zipfile would go back to its headers, which spoils a stream that appends.
    forward_only: Any = SimpleNamespace(write=out.write, flush=out.flush)
    with storage.existing_catalog() as catalog, zipfile.ZipFile(forward_only, "w") as archive:
        if not holds_a_crawl(catalog):
            raise StorageError(f"{catalog.name} holds no crawl, so there is nothing to back up.")
        written = set()
        # A refresh deletes the pages that it replaces. So all are copied before the snapshot is
        # taken, and after it only the few that are new.
        if raw:
            written = _write_pages(archive, raw, named_pages(catalog))

        manifest = Manifest(iso(catalog.now()), __version__, CATALOG.version)
        # The frontiers go first, so that none says that a page is done which the catalog lacks.
        for location, frontier in storage.frontiers(catalog):
            with frontier, frontier.snapshot():
                _write_job(archive, len(manifest.jobs), frontier)
            manifest.jobs.append(location)

        summary = Summary(manifest)
        with catalog.snapshot():
            if raw:
                named = named_pages(catalog)
                written |= _write_pages(archive, raw, named - written)
                summary.pages = len(named & written)
                summary.missing_pages = len(named - written)
            if summary.missing_pages and not summary.pages:
                raise StorageError("No raw page could be read. Check RAW_HTML_STORE and its disk.")
            for table, columns in tables_of(CATALOG, but=LEFT_OUT).items():
                rows = catalog.stream(select_sql(table, columns))
                if table in ARGUMENTS_COLUMN:
                    rows = _without_own_arguments(
                        rows, list(columns).index(ARGUMENTS_COLUMN[table])
                    )
                _write_table(archive, f"catalog/{table}", columns, rows)
        archive.writestr(MANIFEST, orjson.dumps(asdict(manifest), option=orjson.OPT_INDENT_2))
    return summary


def _without_own_arguments(rows: Iterable[Record], column: int) -> Iterator[Record]:
    """Drop the arguments of a user's own spider, since one may be a password."""
    for row in rows:
        values = list(row)
        spider, brace, rest = values[column].partition('{"')
        if brace:
            given = orjson.loads(brace + rest)
            kept = {name: given[name] for name in given if name in OUR_ARGUMENTS}
            values[column] = spider + orjson.dumps(kept).decode()
        yield tuple(values)


def _write_job(archive: zipfile.ZipFile, number: int, frontier: Database) -> None:
    job = frontier.rows(select_sql("job", JOB_COLUMNS))
    _write_table(archive, f"jobs/{number}/job", JOB_COLUMNS, job)
    # A spider's own request may have a secret in its URL.
    urls = frontier.stream(
        f"{select_sql('urls', URL_COLUMNS)} WHERE kind <> ? ORDER BY key", REQUEST
    )
    _write_table(archive, f"jobs/{number}/urls", URL_COLUMNS, urls)


def _write_table(
    archive: zipfile.ZipFile, name: str, columns: ColumnTypes, rows: Iterable[Record]
) -> None:
    member = archive.open(f"{name}.jsonl.bz2", "w", force_zip64=True)
    with member, bz2.open(member, "wb") as file:
        file.write(_line(list(columns)))
        for chunk in chunked(rows):
            file.write(b"".join(map(_line, chunk)))


def _line(row: object) -> bytes:
    return orjson.dumps(row, default=_base64, option=orjson.OPT_APPEND_NEWLINE)


def _base64(value: bytes) -> str:
    return base64.b64encode(value).decode()


def _write_pages(archive: zipfile.ZipFile, raw: RawStore, hashes: Iterable[str]) -> set[str]:
    """Write the pages that are stored and whole, and return their hashes."""
    written = set()
    for sha256 in sorted(hashes):
        with suppress(UnreadablePage):
            page = raw.get_as_stored(sha256)
            if hashlib.sha256(page.html()).hexdigest() == sha256:
                gzipped = page.content if page.is_gzipped else gzip.compress(page.content)
                archive.writestr(page_name(sha256), gzipped)
                written.add(sha256)
    return written


def page_name(sha256: str) -> str:
    return f"pages/{sha256[:2]}/{sha256}.html.gz"
