"""Writes files so that a crash or a power cut leaves none half written."""

import ctypes
import fcntl
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import IO, BinaryIO

from crawler.errors import BadUsage, StorageError

# These may lead to a plain file, which the shell opened and we must not replace.
OPEN_FILES = ("/dev/std", "/dev/fd/", "/proc/self/fd/")


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    """Turn an OSError into a StorageError that names `path`."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"Can't write {path}: {error.strerror or error}.") from error


def sync_path(path: Path) -> None:
    """Make a file's content durable, or the names in a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_file_system(folder: Path) -> bool:
    """Sync the whole file system that a folder is on, and return whether that was done.

    It is done only on ext4 and XFS. On some others, Linux's `syncfs` succeeds and does nothing.
    """
    device = folder.stat().st_dev
    name = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve().name
    if not any(Path("/sys/fs", kind, name).is_dir() for kind in ("ext4", "xfs")):
        return False
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)
    return True


def make_folder(folder: Path) -> None:
    """Create a folder and its parents durably."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_path(folder.parent)


def lock_folder(folder: Path, command: str = "crawl") -> IO[bytes]:
    """Keep other runs of `command` out of a folder until the file is closed or we exit."""
    with storage_errors(folder):
        make_folder(folder)
        lock = (folder / "lock").open("ab")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise StorageError(f"Another {command} is already using {folder}.") from None
    return lock


class OutputFile:
    """A file to write or, for None and "-", standard output."""

    def __init__(self, file: str | None) -> None:
        self._file = "-" if file is None else file
        self._path = Path(os.path.expanduser(self._file))  # noqa: PTH111 (Path's raises)
        self.name = "standard output" if self._file == "-" else self._file

    @property
    def is_stream(self) -> bool:
        if self._file == "-" or self._file.startswith(OPEN_FILES):
            return True
        with self._translated_errors():
            return self._path.is_fifo() or self._path.is_char_device()

    @property
    def is_folder(self) -> bool:
        with self._translated_errors():
            return self._file.endswith(("/", os.sep)) or (self._file != "-" and self._path.is_dir())

    def suffix_among(self, suffixes: Sequence[str]) -> str:
        """Return the suffix that picks the format. A stream without one gets the first."""
        for suffix in suffixes:
            if self._file.lower().endswith(suffix):
                return suffix
        if self.is_stream:
            return suffixes[0]
        raise BadUsage(f"Can't tell the format of '{self.name}'. End it in {', '.join(suffixes)}")

    def beside(self, label: str) -> "OutputFile":
        """Return NAME-LABEL.xml for NAME.xml."""
        return OutputFile(str(self._path.with_stem(f"{self._path.stem}-{label}")))

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Open it for writing. A file is replaced only if the block ends without an error."""
        with self._translated_errors():
            if self.is_stream:
                # Our own buffer, so that a failed write is not tried again at exit.
                name = os.dup(sys.stdout.fileno()) if self._file == "-" else self._path
                with open(name, "ab") as stream:  # noqa: PTH123
                    yield stream
            else:
                with _replacing(Path(os.path.realpath(self._path))) as file:
                    yield file

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise StorageError(f"Can't write {self.name}: {error.strerror or error}.") from error


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    existing = path.exists()
    if existing:
        # Fail now on a folder, and on a read-only file, which a rename would not respect.
        path.open("ab").close()
    partial = path.with_name(f".export-{token_hex(4)}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("xb") as file:
            if existing:
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
