import re
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from crawler.errors import StorageError, UnreadablePage
from crawler.storage.files import sync_file_system
from crawler.storage.raw import MANY_PATHS, FolderStore, RawPage
from tests.harness import ROOT

COUNT = 3
PUT = """
import pathlib, sys
from crawler.storage.raw import FolderStore, RawPage
pages = [RawPage(f"{number:02x}" * 32, b"page") for number in range(int(sys.argv[2]))]
FolderStore(pathlib.Path(sys.argv[1]), gzipped=True).put(pages)
"""


def traced_put(root, count, trace, *options):
    """Store pages under strace, and return the calls that write, sync and rename."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    strace = ["strace", "-f", "-y", "-o", trace, "-e", "write,fsync,syncfs,/^rename", *options]
    command = [*strace, sys.executable, "-c", PUT, root, str(count)]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True)
    return trace.read_text()


@pytest.fixture
def on_ext4_or_xfs(tmp_path):
    if not sync_file_system(tmp_path):
        pytest.skip("the temporary folder is on another kind of file system")
    return tmp_path / "pages"


@pytest.fixture
def in_memory():
    if not Path("/dev/shm").is_dir():
        pytest.skip("there is no /dev/shm")
    with TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder, "pages")


def test_a_few_pages_are_synced_one_by_one(tmp_path):
    assert_each_is_synced(tmp_path / "pages", COUNT, tmp_path / "trace")


def test_so_are_many_on_a_file_system_that_may_not_sync_as_a_whole(in_memory, tmp_path):
    assert_each_is_synced(in_memory, MANY_PATHS, tmp_path / "trace")


def test_many_pages_are_synced_at_once_before_and_after_naming(on_ext4_or_xfs, tmp_path):
    calls = traced_put(on_ext4_or_xfs, MANY_PATHS, tmp_path / "trace")
    names = re.findall(r"(write|fsync|syncfs|rename)\w*\(.*/pages", calls)
    assert [name for name, _ in groupby(names)] == ["write", "syncfs", "rename", "syncfs"]


def test_pages_that_could_not_be_synced_get_no_name(on_ext4_or_xfs, tmp_path):
    with pytest.raises(subprocess.CalledProcessError) as failed:
        traced_put(on_ext4_or_xfs, MANY_PATHS, tmp_path / "trace", "--inject=syncfs:error=EIO")
    assert f"Can't write {on_ext4_or_xfs}: Input/output error" in failed.value.stderr
    assert not list(on_ext4_or_xfs.iterdir())


def assert_each_is_synced(root, count, trace):
    """A page must be synced before it is named, and its name after."""
    calls = traced_put(root, count, trace)
    assert "syncfs" not in calls
    for name in (f"{number:02x}" * 32 for number in range(count)):
        written = re.search(rf"write\(.*{name}", calls).end()
        renamed = re.search(rf"rename.*{name}", calls).end()
        assert re.search(rf"fsync\(.*{name}", calls[written:renamed])
        for folder in (root, root / name[:2]):
            assert re.search(rf"fsync\(\d+<{re.escape(str(folder))}>", calls[renamed:])


def test_a_failed_batch_leaves_no_partial_file(tmp_path):
    (tmp_path / "01").write_text("a file, where a folder should go")
    pages = [RawPage(f"{number:02x}" * 32, b"page") for number in range(COUNT)]
    with pytest.raises(StorageError, match="Can't write"):
        FolderStore(tmp_path, gzipped=True).put(pages)
    assert not list(tmp_path.rglob("*.part"))


def test_a_damaged_page_is_named_as_it_was_stored(tmp_path):
    page = RawPage("ab" * 32, b"not gzip")
    FolderStore(tmp_path, gzipped=True).put([page])
    with pytest.raises(UnreadablePage, match=rf"ab/{page.sha256}\.html\.gz is damaged"):
        FolderStore(tmp_path, gzipped=False).get(page.sha256)


def test_a_page_under_either_name_is_not_missing(tmp_path):
    FolderStore(tmp_path, gzipped=True).put([RawPage("ab" * 32, b"page")])
    assert FolderStore(tmp_path, gzipped=False).missing(["ab" * 32, "cd" * 32]) == {"cd" * 32}
