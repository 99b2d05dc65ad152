"""Raw pages in a local folder."""

import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from crawler.errors import StorageError
from crawler.storage.files import (
    can_sync_at_once,
    make_folder,
    storage_errors,
    sync_folder,
    synced_at_once,
)
from crawler.storage.raw.base import RawPage, RawStore

# The file system folds concurrent syncs into one journal commit.
THREADS = 8
# From this many, one sync of the whole file system beats one of each file and folder. It waits
# for other programs' writes too, so only a crawl that runs flat out should get here.
MANY_PAGES = 32


class FolderStore(RawStore):
    """A file a page, in a subfolder named by the start of its hash."""

    def __init__(self, root: Path, gzipped: bool) -> None:
        super().__init__(gzipped)
        self._root = root
        self._threads, self._writer = ThreadPoolExecutor(THREADS), token_hex(4)
        self._folders: dict[str, Path] = {}

    def check(self) -> None:
        with storage_errors(self._root):
            make_folder(self._root)
        if not os.access(self._root, os.W_OK):
            raise StorageError(f"Can't write {self._root}: the folder is read-only.")

    def put(self, pages: Collection[RawPage]) -> None:
        with storage_errors(self._root):
            make_folder(self._root)
            try:
                if len(pages) >= MANY_PAGES and can_sync_at_once(self._root):
                    self._put_at_once(pages)
                else:
                    self._put_each(pages)
            except OSError:
                for page in pages:
                    with suppress(OSError):
                        Path(self._partial(page)).unlink()
                raise

    def _put_at_once(self, pages: Collection[RawPage]) -> None:
        with synced_at_once(self._root):
            for page in pages:
                self._write(page, sync=False)
        with synced_at_once(self._root):
            self._name(pages)

    def _put_each(self, pages: Collection[RawPage]) -> None:
        writes = [self._threads.submit(self._write, page, sync=True) for page in pages]
        # All are waited for, so that none is still going on when an error comes out.
        for write in wait(writes).done:
            write.result()
        list(self._threads.map(sync_folder, self._name(pages)))

    def _partial(self, page: RawPage) -> str:
        return f"{self._root}/.{page.sha256}.{self._writer}.part"

    def _write(self, page: RawPage, *, sync: bool) -> None:
        """Plain system calls, since this runs for every page."""
        descriptor = os.open(self._partial(page), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        try:
            content = memoryview(self._content(page))
            while content:
                content = content[os.write(descriptor, content) :]
            if sync:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def _name(self, pages: Collection[RawPage]) -> set[Path]:
        """Give written pages their names. Returns the folders that have changed."""
        changed = set()
        for page in pages:
            if not (folder := self._folders.get(prefix := page.sha256[:2])):
                (folder := self._root / prefix).mkdir(exist_ok=True)
                self._folders[prefix] = folder
                changed.add(self._root)
            os.replace(self._partial(page), f"{self._root}/{self._names(page.sha256)[0]}")  # noqa: PTH105
            changed.add(folder)
        return changed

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
            for folder in folders:
                sync_folder(folder)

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
