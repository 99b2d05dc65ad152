"""Restores a catalog from the file that `backup` writes.

A file may come from a stranger. So it is only data, and all of it is checked in a temporary
catalog before anything is copied to the real one.
"""

import base64
import bz2
import hashlib
import logging
import re
import sqlite3
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from crawler.catalog import backup
from crawler.catalog.backup import Manifest, Summary, page_name
from crawler.catalog.copying import ColumnTypes, copy_crawl, free_catalog, move_job, tables_of
from crawler.catalog.events import Change
from crawler.catalog.jobs import RESTORED
from crawler.catalog.results import Kind
from crawler.catalog.writer import CatalogWriter, named_pages
from crawler.errors import BadUsage, BrokenBody, LimitExceeded
from crawler.storage import Storage
from crawler.storage.database import DamagedDatabase, Database, chunked
from crawler.storage.files import storage_errors
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawPage, RawStore
from crawler.storage.schemas import CATALOG
from crawler.storage.sqlite import SQLite
from crawler.text.bodies import inflate

logger = logging.getLogger(__name__)

# Of one row or raw page, once inflated.
MAX_BYTES = 64 * 1024 * 1024
# Real tables inflate some ten times. One made to fill the disk inflates far more.
MAX_RATIO = 500
JSON_TYPES: dict[str, set[type]] = {
    "INTEGER": {int},
    "REAL": {int, float},
    "TEXT": {str},
    "BLOB": {str},
}
# What reading a file that is damaged, or made up, can raise.
MALFORMED = (
    zipfile.BadZipFile,
    zlib.error,
    sqlite3.IntegrityError,
    BrokenBody,
    LimitExceeded,
    EOFError,
    KeyError,
    OSError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
)


def restore(path: Path, storage: Storage, raw: RawStore, *, may_replace: bool) -> Summary:
    """Load a backup into an empty catalog or, if `may_replace`, in place of an idle one."""
    advice = None if may_replace else "Add --replace to overwrite it."
    with _open(path) as archive, TemporaryDirectory() as folder:
        with _refusing_malformed(path):
            manifest = _read_manifest(archive, path)
        if not may_replace and (storage.database_url or storage.catalog_path.exists()):
            # Refused now, and not only once the file is unpacked.
            with free_catalog(storage, advice):
                pass

        unpacked = Storage(Path(folder))
        with _refusing_malformed(path):
            _unpack(archive, manifest, unpacked)
            with unpacked.catalog() as catalog:
                named = named_pages(catalog)
            members = set(archive.namelist())
            included = {sha256 for sha256 in named if page_name(sha256) in members}
            for sha256 in included:
                _check_page(archive, sha256)
        missing = raw.missing(named - included)
        _allow_reuse_without(unpacked, missing)

        if may_replace:
            _move_aside_if_damaged(storage)
        with free_catalog(storage, advice) as catalog:
            for hashes in chunked(included, 100):
                raw.put([RawPage(sha256, _read(archive, page_name(sha256))) for sha256 in hashes])
            replaced = named_pages(catalog) - named
            copy_crawl(unpacked, storage, catalog)
            with CatalogWriter(catalog, raw, owner="restore", pass_id=None).batch() as batch:
                batch.replaced_raw_pages = replaced
    return Summary(manifest, pages=len(included), missing_pages=len(missing))


def _open(path: Path) -> zipfile.ZipFile:
    try:
        if str(path) == "-" or path.is_fifo():
            raise BadUsage("A backup can't be read from a pipe. Save it to a file first.")
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
    except OSError as error:
        raise BadUsage(f"Can't read {path}: {error.strerror}.") from error
    if not is_zip:
        raise BadUsage(f"{path} is not an {backup.FORMAT}.")
    with _refusing_malformed(path):
        archive = zipfile.ZipFile(path)
        # With any other method, zipfile sets no bound on what one read inflates to.
        methods = {member.compress_type for member in archive.infolist()}
        if not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise ValueError("unknown compression")
    return archive


@contextmanager
def _refusing_malformed(path: Path) -> Iterator[None]:
    try:
        yield
    except MALFORMED as error:
        detail = " ".join(str(error).split())[:100]
        raise BadUsage(f"{path} is cut off or damaged ({detail}). Nothing was restored.") from error


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(MAX_BYTES)


def _read_manifest(archive: zipfile.ZipFile, path: Path) -> Manifest:
    fields = None
    if backup.MANIFEST in archive.namelist():
        fields = orjson.loads(_read(archive, backup.MANIFEST))
    if not isinstance(fields, dict) or fields.get("format") != backup.FORMAT:
        raise BadUsage(f"{path} is not an {backup.FORMAT}.")
    if fields["version"] > backup.VERSION or fields["catalog_format"] > CATALOG.version:
        raise BadUsage(f"{path} is from a newer release. Upgrade awesome-crawler to restore it.")
    manifest = Manifest(**fields)
    if manifest.catalog_format < 1:
        raise ValueError("no such format")
    return manifest


def _unpack(archive: zipfile.ZipFile, manifest: Manifest, storage: Storage) -> None:
    """Load the tables into a new storage, in the format that they were written from."""
    schema = replace(CATALOG, steps=CATALOG.steps[: manifest.catalog_format])
    with SQLite(storage.catalog_path, schema, durable=False) as catalog, catalog.transaction():
        for table, columns in tables_of(schema, but=backup.LEFT_OUT).items():
            catalog.load(table, list(columns), _rows(archive, "catalog", table, columns))
        # The file's own locations could be any path, so none is kept.
        locations = set()
        for number, location in enumerate(manifest.jobs):
            moved_to = f"unpacked/{number}"
            locations.add(moved_to)
            move_job(catalog, str(location), moved_to)
            with storage.frontier(moved_to) as frontier, frontier.transaction():
                _unpack_job(archive, f"jobs/{number}", frontier)
        all_locations = {location for (location,) in catalog.rows("SELECT location FROM jobs")}
        catalog.execute_in("DELETE FROM jobs WHERE location IN ({})", all_locations - locations)


def _unpack_job(archive: zipfile.ZipFile, folder: str, frontier: Database) -> None:
    job = [(RESTORED, *row) for row in _rows(archive, folder, "job", backup.JOB_COLUMNS)]
    frontier.load("job", ["catalog_id", *backup.JOB_COLUMNS], job)
    urls = _rows(archive, folder, "urls", backup.URL_COLUMNS)
    frontier.load("urls", list(backup.URL_COLUMNS), urls)


def _rows(
    archive: zipfile.ZipFile, folder: str, table: str, columns: ColumnTypes
) -> Iterator[tuple[Any, ...]]:
    """Yield a table's rows, having checked each value against its column."""
    with archive.open(f"{folder}/{table}.jsonl.bz2") as member, bz2.open(member) as file:
        if orjson.loads(file.readline(MAX_BYTES)) != list(columns):
            raise ValueError(f"{table} has other columns")
        # About a megabyte of whole lines at a time. A longer line than the limit is bad JSON.
        while lines := file.read(1 << 20) + file.readline(MAX_BYTES):
            if file.tell() > MAX_BYTES + MAX_RATIO * member.tell():
                raise ValueError(f"{table} inflates too far")
            rows: list[list[Any]] = [orjson.loads(line) for line in lines.splitlines()]
            by_column = zip(*rows, strict=True)
            checked = []
            for name, values in zip(columns, by_column, strict=True):
                checked.append(_checked(f"{table}.{name}", columns[name], values))
            yield from zip(*checked, strict=True)


def _checked(column: str, sql_type: str, values: Sequence[Any]) -> Sequence[Any]:
    """Return a column's values as the database takes them."""
    if not set(map(type, values)) <= {type(None), *JSON_TYPES[sql_type]}:
        raise ValueError(f"{column} has a value of another type")
    if sql_type == "BLOB":
        values = [None if value is None else base64.b64decode(value) for value in values]
    is_valid = CHECKS.get(column) or CHECKS.get(column.partition(".")[2])
    if is_valid and not all(map(is_valid, set(values) - {None})):
        raise ValueError(f"{column} has a value that it can't hold")
    return values


def _is_object(text: str) -> bool:
    return isinstance(orjson.loads(text), dict)


def _is_array(text: str) -> bool:
    return isinstance(orjson.loads(text), list)


def _has_seeds(text: str) -> bool:
    arguments = orjson.loads(text)
    return type(arguments["seed_count"]) is int and all(type(x) is str for x in arguments["seeds"])


def _is_packed_json(packed: bytes) -> bool:
    text = zlib.decompressobj().decompress(packed, MAX_BYTES)
    return isinstance(orjson.loads(text), list | dict)


_FILE_NAME = r"(?!\.\.?(/|$))[^/\0]+"
# By column: the values that become part of a path or a command line, and those that are parsed.
CHECKS: dict[str, Callable[[Any], object]] = {
    "html_sha256": re.compile("[0-9a-f]{64}").fullmatch,
    "histories.head": re.compile("[0-9a-f]+").fullmatch,
    "job.digest": re.compile(_FILE_NAME).fullmatch,
    "jobs.spider": re.compile(_FILE_NAME).fullmatch,
    "repos.key": re.compile(f"{_FILE_NAME}/{_FILE_NAME}").fullmatch,
    "repos.repo": re.compile(f"{_FILE_NAME}/{_FILE_NAME}").fullmatch,
    "jobs.arguments": _has_seeds,
    "data": _is_object,
    "extra": _is_object,
    "headers": _is_object,
    "section": _is_array,
    "topics": _is_array,
    "histories.pages": _is_array,
    "site_frames.names": _is_array,
    "site_frames.sample": _is_array,
    "events.change": set(Change).__contains__,
    "visits.kind": set(Kind).__contains__,
    "outcome": set(Outcome).__contains__,
    "held_answers.answer": _is_packed_json,
    "visits.leads": _is_packed_json,
}


def _check_page(archive: zipfile.ZipFile, sha256: str) -> None:
    html, _ = inflate(_read(archive, page_name(sha256)), MAX_BYTES)
    if hashlib.sha256(html).hexdigest() != sha256:
        raise ValueError(f"raw page {sha256} is another page")


def _allow_reuse_without(storage: Storage, missing_pages: set[str]) -> None:
    """Let a refresh reuse GitHub's pages, or it would spend hours on their raw HTML alone."""
    query = "UPDATE visits SET html_sha256 = NULL WHERE kind <> 'page' AND html_sha256 IN ({})"
    with storage.catalog() as catalog, catalog.transaction():
        catalog.execute_in(query, missing_pages)


def _move_aside_if_damaged(storage: Storage) -> None:
    path = storage.catalog_path
    if storage.database_url or not path.exists():
        return
    try:
        with storage.catalog() as catalog:
            if catalog.value("PRAGMA quick_check(1)") == "ok":
                return
    except DamagedDatabase:
        pass
    logger.warning("%s is damaged, and is kept as %s.damaged.", path, path.name)
    with storage_errors(path):
        for suffix in ("-shm", "-wal", ""):
            if Path(f"{path}{suffix}").exists():
                Path(f"{path}{suffix}").replace(f"{path}.damaged{suffix}")
