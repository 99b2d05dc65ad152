"""Raw pages in a local folder."""

import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from crawler.errors import StorageError
from crawler.files import make_folder, storage_errors, sync_folder
from crawler.raw.base import RawPage, RawStore


class FolderStore(RawStore):
    def __init__(self, root: Path, gzipped: bool) -> None:
        super().__init__(gzipped)
        self._root = root
        # The file system folds concurrent syncs into one journal commit.
        self._threads = ThreadPoolExecutor(4)

    def check(self) -> None:
        with storage_errors(self._root):
            make_folder(self._root)
        if not os.access(self._root, os.W_OK):
            raise StorageError(f"Can't write {self._root}: the folder is read-only.")

    def put(self, pages: Collection[RawPage]) -> None:
        with storage_errors(self._root):
            # Every write is waited for, so that none is still going on when an error comes out.
            writes = [self._threads.submit(self._write, page) for page in pages]
            for write in writes:
                write.exception()
            list(self._threads.map(sync_folder, {write.result() for write in writes}))

    def _write(self, page: RawPage) -> Path:
        path = self._root / self._names(page.sha256)[0]
        folder = path.parent
        make_folder(folder)
        partial = self._root / f".{page.sha256}.{token_hex(4)}.part"
        try:
            with partial.open("wb") as file:
                file.write(self._content(page))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except OSError:
            partial.unlink(missing_ok=True)
            raise
        return folder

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
