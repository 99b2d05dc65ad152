"""Raw pages in a local folder."""

import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from crawler.errors import StorageError
from crawler.files import make_folder, storage_errors, sync_folder
from crawler.raw.base import RawPage, RawStore

# The file system folds concurrent syncs into one journal commit.
THREADS = 8


class FolderStore(RawStore):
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
        everything = list(pages)
        shares = [everything[start::THREADS] for start in range(min(THREADS, len(everything)))]
        with storage_errors(self._root):
            # Every share is waited for, so that none is still going on when an error comes out.
            writes = [self._threads.submit(self._write_all, share) for share in shares]
            wait(writes)
            folders = {folder for write in writes for folder in write.result()}
            list(self._threads.map(sync_folder, folders))

    def _write_all(self, pages: list[RawPage]) -> set[Path]:
        return {self._write(page) for page in pages}

    def _write(self, page: RawPage) -> Path:
        """Returns the page's folder. Plain system calls, since this runs for every page."""
        prefix = page.sha256[:2]
        if prefix not in self._folders:
            make_folder(self._root / prefix)
            self._folders[prefix] = self._root / prefix
        partial = f"{self._root}/.{page.sha256}.{self._writer}.part"
        descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        try:
            content = memoryview(self._content(page))
            while content:
                content = content[os.write(descriptor, content) :]
            os.fsync(descriptor)
            os.replace(partial, f"{self._root}/{self._names(page.sha256)[0]}")  # noqa: PTH105
        except OSError:
            Path(partial).unlink(missing_ok=True)
            raise
        finally:
            os.close(descriptor)
        return self._folders[prefix]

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
