import re
import shutil
import subprocess
import sys

import pytest

from crawler.errors import StorageError, UnreadablePage
from crawler.storage.raw import FolderStore, RawPage
from tests.harness import ROOT

COUNT = 3
PUT = """
import pathlib, sys
from crawler.storage.raw import FolderStore, RawPage
pages = [RawPage(f"{number:02x}" * 32, b"page") for number in range(int(sys.argv[2]))]
FolderStore(pathlib.Path(sys.argv[1]), gzipped=True).put(pages)
"""


def test_a_page_is_synced_before_it_is_named_and_its_name_after(tmp_path):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    trace, root = tmp_path / "trace", tmp_path / "pages"
    strace = ["strace", "-f", "-y", "-o", trace, "-e", "write,fsync,/^rename"]
    subprocess.run([*strace, sys.executable, "-c", PUT, root, str(COUNT)], cwd=ROOT, check=True)
    calls = trace.read_text()
    for name in (f"{number:02x}" * 32 for number in range(COUNT)):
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
