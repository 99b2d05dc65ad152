import re
import shutil
import subprocess
import sys

import pytest

from crawler.errors import StorageError, UnreadablePage
from crawler.storage.raw import RawPage
from crawler.storage.raw.folder import MANY_PAGES, FolderStore
from tests.harness import ROOT

BATCHES = pytest.mark.parametrize("count", [3, MANY_PAGES])
PUT = """
import pathlib, sys
from crawler.storage.raw import FolderStore
from crawler.storage.raw import RawPage
pages = [RawPage(f"{number:02x}" * 32, b"page") for number in range(int(sys.argv[2]))]
FolderStore(pathlib.Path(sys.argv[1]), gzipped=True).put(pages)
"""


@BATCHES
def test_a_page_is_synced_before_it_is_named_and_its_name_after(tmp_path, count):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    trace, root = tmp_path / "trace", tmp_path / "pages"
    strace = ["strace", "-f", "-y", "-o", trace, "-e", "write,fsync,syncfs,/^rename"]
    subprocess.run([*strace, sys.executable, "-c", PUT, root, str(count)], cwd=ROOT, check=True)
    calls = trace.read_text()
    for name in (f"{number:02x}" * 32 for number in range(count)):
        written = re.search(rf"write\(.*{name}", calls).end()
        renamed = re.search(rf"rename.*{name}", calls).end()
        assert re.search(rf"syncfs\(|fsync\(.*{name}", calls[written:renamed])
        for folder in (root, root / name[:2]):
            assert re.search(rf"syncfs\(|fsync\(\d+<{re.escape(str(folder))}>", calls[renamed:])


@BATCHES
def test_a_failed_batch_leaves_no_partial_file(tmp_path, count):
    (tmp_path / "01").write_text("a file, where a folder should go")
    pages = [RawPage(f"{number:02x}" * 32, b"page") for number in range(count)]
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
