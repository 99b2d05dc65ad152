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


def test_a_few_pages_are_synced_one_by_one(tmp_path):
    assert_each_is_synced(tmp_path / "pages", COUNT, tmp_path / "trace")


def test_many_pages_are_synced_at_once_only_on_ext4_and_xfs(tmp_path):
    """It tries the temporary folder's file system, and one in memory."""
    trace = tmp_path / "trace"
    for parent in filter(Path.is_dir, (tmp_path, Path("/dev/shm"))):
        with TemporaryDirectory(dir=parent) as folder:
            root = Path(folder, "pages")
            if sync_file_system(parent):
                assert parent == tmp_path, "/dev/shm is neither ext4 nor XFS"
                calls = traced_put(root, MANY_PATHS, trace)
                names = re.findall(r"(write|fsync|syncfs|rename)\w*\(.*/pages", calls)
                steps = [name for name, _ in groupby(names)]
                assert steps == ["write", "syncfs", "rename", "syncfs"]
            else:
                assert_each_is_synced(root, MANY_PATHS, trace)


@pytest.mark.parametrize("count", [COUNT, MANY_PATHS])
def test_pages_that_could_not_be_synced_get_no_name(tmp_path, count):
    root = tmp_path / "pages"
    root.mkdir()
    with pytest.raises(subprocess.CalledProcessError) as failed:
        traced_put(root, count, tmp_path / "trace", "--inject=fsync,syncfs:error=EIO")
    assert f"Can't write {root}: Input/output error" in failed.value.stderr
    assert not list(root.iterdir())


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
