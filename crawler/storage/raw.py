"""Stores raw pages under the hash of their HTML, in a folder or, through `s3`, in a bucket."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from crawler.errors import BadUsage, BrokenBody, StorageError, UnreadablePage, needs_extra
from crawler.storage import Settings, Storage
from crawler.storage.files import make_folder, storage_errors, sync_file_system, sync_path
from crawler.text.bodies import inflate

# A file system folds concurrent syncs into one journal commit, and a bucket is far away.
THREADS = 8
# Syncing a whole file system waits for other programs' writes too, so small batches avoid it.
MANY_PATHS = 16


class RawPage(NamedTuple):
    """A page to be stored."""

    sha256: str
    gzipped: bytes


class StoredPage(NamedTuple):
    """A page as its file holds it."""

    name: str
    content: bytes

    @property
    def is_gzipped(self) -> bool:
        return self.name.endswith(".gz")

    def html(self) -> bytes:
        try:
            return inflate(self.content, 0)[0] if self.is_gzipped else self.content
        except BrokenBody as error:
            raise self.damaged() from error

    def damaged(self) -> UnreadablePage:
        return UnreadablePage(f"raw page {self.name} is damaged")


class RawStore(ABC):
    """Keeps pages under the hash of their HTML."""

    def __init__(self, gzipped: bool) -> None:
        self._gzipped = gzipped

    def get(self, sha256: str) -> bytes:
        """Return a page's HTML."""
        return self.get_as_stored(sha256).html()

    def get_as_stored(self, sha256: str) -> StoredPage:
        """Return a page, whichever way RAW_HTML_GZIP was set when it was stored."""
        for name in self._names(sha256):
            content = self._read(name)
            if content is not None:
                return StoredPage(name, content)
        raise UnreadablePage(f"raw page {self._names(sha256)[0]} is missing")

    def _names(self, sha256: str) -> tuple[str, str]:
        """Return the name that a page is written under, then the other that it may have."""
        if not sha256.isalnum():
            # A catalog may come from a stranger, and this must not lead out of the store.
            raise StorageError(f"The catalog names a raw page {sha256!r:.80}, which is no hash.")
        plain = f"{sha256[:2]}/{sha256}.html"
        return (f"{plain}.gz", plain) if self._gzipped else (plain, f"{plain}.gz")

    def _content(self, page: RawPage) -> bytes:
        return page.gzipped if self._gzipped else inflate(page.gzipped, 0)[0]

    @abstractmethod
    def check(self) -> None:
        """Raise `StorageError` if pages could not be stored."""

    @abstractmethod
    def put(self, pages: Collection[RawPage]) -> None:
        """Store pages. Each appears whole or not at all, and is durable on return."""

    @abstractmethod
    def missing(self, hashes: Collection[str]) -> set[str]:
        """Return those of the pages that are stored under neither name."""

    @abstractmethod
    def delete(self, hashes: Collection[str]) -> None:
        """Remove pages, where they exist."""

    @abstractmethod
    def clear_partial(self, hashes: Collection[str]) -> None:
        """Remove what an interrupted `put` of these pages left."""

    @abstractmethod
    def _read(self, name: str) -> bytes | None: ...


class FolderStore(RawStore):
    """Keeps each page in a file, in a subfolder named by the start of its hash."""

    def __init__(self, root: Path, gzipped: bool) -> None:
        super().__init__(gzipped)
        self._root = root
        self._threads = ThreadPoolExecutor(THREADS)
        self._writer_id = token_hex(4)

    def check(self) -> None:
        with storage_errors(self._root):
            make_folder(self._root)
        if not os.access(self._root, os.W_OK):
            raise StorageError(f"Can't write {self._root}: the folder is read-only.")

    def put(self, pages: Collection[RawPage]) -> None:
        with storage_errors(self._root):
            make_folder(self._root)
            partials = {self._root / f".{p.sha256}.{self._writer_id}.part": p for p in pages}
            folders = {self._root / page.sha256[:2] for page in pages}
            try:
                for partial, page in partials.items():
                    partial.write_bytes(self._content(page))
                self._sync(partials)
                for folder in folders:
                    folder.mkdir(exist_ok=True)
                for partial, page in partials.items():
                    partial.replace(self._root / self._names(page.sha256)[0])
            except OSError:
                for partial in partials:
                    with suppress(OSError):
                        partial.unlink()
                raise
            self._sync({self._root, *folders})

    def _sync(self, paths: Collection[Path]) -> None:
        if len(paths) >= MANY_PATHS and sync_file_system(self._root):
            return
        # Only the syncs gain from threads. Writing in them too takes half as long again.
        list(self._threads.map(sync_path, paths))

    def missing(self, hashes: Collection[str]) -> set[str]:
        with storage_errors(self._root):
            return {
                sha256
                for sha256 in hashes
                if not any((self._root / name).exists() for name in self._names(sha256))
            }

    def delete(self, hashes: Collection[str]) -> None:
        with storage_errors(self._root):
            folders = set()
            for sha256 in hashes:
                for name in self._names(sha256):
                    with suppress(FileNotFoundError):
                        (self._root / name).unlink()
                        folders.add((self._root / name).parent)
            self._sync(folders)

    def clear_partial(self, hashes: Collection[str]) -> None:
        with storage_errors(self._root):
            for partial in self._root.glob(".*.part"):
                if partial.name.split(".")[1] in hashes:
                    partial.unlink(missing_ok=True)

    def _read(self, name: str) -> bytes | None:
        try:
            return (self._root / name).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StorageError(f"Can't read {self._root / name}: {error.strerror}.") from error


def open_raw_store(settings: Settings) -> RawStore:
    """Open the folder or bucket that RAW_HTML_STORE names."""
    location = str(
        settings.get("RAW_HTML_STORE") or Storage.from_settings(settings).data_dir / "pages"
    )
    gzipped = settings.getbool("RAW_HTML_GZIP", True)
    if location.startswith("s3://"):
        with needs_extra("s3", "RAW_HTML_STORE=s3://"):
            from crawler.storage.s3 import S3Store
        return S3Store(location, gzipped, settings)
    if "://" in location:
        raise BadUsage(f"RAW_HTML_STORE must be a folder or s3://BUCKET/PREFIX, not {location}")
    return FolderStore(Path(location).expanduser(), gzipped)
