"""Write documents as a folder with a .md file for each, and keep that folder up to date."""

import hashlib
import re
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote, unquote

import orjson

from crawler.errors import StorageError
from crawler.export.documents import DocumentRecord
from crawler.export.formats import to_json
from crawler.storage.files import OutputFile
from crawler.urls import origin_of

# It lists the files that exports wrote, so that no other is ever deleted.
INDEX = ".documents.jsonl"
_INDEXED_FIELDS = ("url", "repo", "title", "language", "published_at", "sha256")
_UNSAFE = re.compile(r"^\.|[^\w.+,=@-]")
# In characters, each of which may take four of the 255 bytes that a name may have.
_LONGEST_NAME = 55
_LONGEST_ASCII_NAME = 200
_MOST_FOLDERS = 12


def write_folder(
    folder: Path, records: Iterable[DocumentRecord], is_stale: Callable[[str], bool]
) -> None:
    """Write the records, and delete the files of those that are gone.

    Of the URLs that earlier exports wrote and `records` lacks, `is_stale` tells which to delete.
    """
    # A temporary database, which merges any number of rows in flat memory.
    with closing(sqlite3.connect("")) as index:
        index.execute("CREATE TABLE files (url PRIMARY KEY, line, is_old) WITHOUT ROWID")
        try:
            _read_index(folder / INDEX, index)
            for record in records:
                index.execute("DELETE FROM files WHERE url = ?", [record.url])
                if record.gone:
                    _delete(folder, record.url)
                else:
                    line = _write(folder, record)
                    index.execute("INSERT INTO files VALUES (?, ?, 0)", [record.url, line])
            with OutputFile(str(folder / INDEX)).open() as out:
                for url, line, is_old in index.execute("SELECT * FROM files ORDER BY url"):
                    if is_old and is_stale(url):
                        _delete(folder, url)
                    else:
                        out.write(line)
        except OSError as error:
            raise StorageError(f"Can't write {error.filename}: {error.strerror}.") from error


def file_of(url: str) -> str:
    """Return a URL's path in the folder. No two URLs have the same, and none leads outside."""
    origin = origin_of(url)
    *folders, name = url[len(origin) + 1 :].split("/")
    parts = [_safe_name(each) for each in (*folders[:_MOST_FOLDERS], name or "index")]
    # A folder must not take a file's name.
    parts[:-1] = [re.sub(r"\.md$", "_md", each) for each in parts[:-1]]
    plain = [quote(each, safe="+,=@") for each in parts]
    if name == "index" or plain != [*folders, name or "index"]:
        parts[-1] += f"~{hashlib.sha256(url.encode()).hexdigest()[:12]}"
    return "/".join([origin_label(origin), *parts]) + ".md"


def origin_label(origin: str) -> str:
    """Return an origin as a part of a file's name, such as example.com or http-localhost-8000."""
    return re.sub(r"^\.|[^\w.]+", "-", origin.removeprefix("https://"))


def _safe_name(segment: str) -> str:
    name = _UNSAFE.sub("_", unquote(segment)) or "_"
    return name[: _LONGEST_ASCII_NAME if name.isascii() else _LONGEST_NAME]


def _read_index(path: Path, index: sqlite3.Connection) -> None:
    with suppress(FileNotFoundError), path.open("rb") as lines:
        for line in filter(bytes.strip, lines):
            try:
                url = str(orjson.loads(line)["url"])
            except (ValueError, KeyError, TypeError):
                raise StorageError(f"{path} is damaged. Export to a new folder.") from None
            index.execute("REPLACE INTO files VALUES (?, ?, 1)", [url, line.strip() + b"\n"])


def _write(folder: Path, record: DocumentRecord) -> bytes:
    """Write a record's file unless it is right already, and return its line for the index."""
    file = file_of(record.url)
    path = folder / file
    content = record.markdown.encode()
    if not path.is_file() or path.read_bytes() != content:
        with OutputFile(str(path)).open() as out:
            out.write(content)
    fields = {name: getattr(record, name) for name in _INDEXED_FIELDS}
    return to_json({"file": file, **fields}) + b"\n"


def _delete(folder: Path, url: str) -> None:
    file = Path(file_of(url))
    (folder / file).unlink(missing_ok=True)
    # Up to the first folder that is not empty.
    with suppress(OSError):
        for parent in file.parents[:-1]:
            (folder / parent).rmdir()
