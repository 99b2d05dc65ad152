"""File operations that survive a power cut."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crawler.errors import StorageError


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Can't write {path}: {error.strerror or error}.") from error


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder durable, as fsync on a file does its content."""
    with _opened(folder) as descriptor:
        os.fsync(descriptor)


def can_sync_at_once(folder: Path) -> bool:
    """Whether `folder` is on ext4 or XFS under Linux. Some others let a syncfs do nothing."""
    device = folder.stat().st_dev
    name = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve().name
    return any(Path("/sys/fs", kind, name).is_dir() for kind in ("ext4", "xfs"))


@contextmanager
def synced_at_once(folder: Path) -> Iterator[None]:
    """Make what is written meanwhile durable, with all else on the folder's file system."""
    # Opened first, since only errors from then on are reported.
    with _opened(folder) as descriptor:
        yield
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(number := ctypes.get_errno(), os.strerror(number))


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)
