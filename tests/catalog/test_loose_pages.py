import gzip
import hashlib

import pytest

from crawler.catalog import writer
from crawler.catalog.results import Content, FetchResult
from crawler.storage.raw import FolderStore, RawPage


def fetched(key, html):
    page = RawPage(hashlib.sha256(html).hexdigest(), gzip.compress(html))
    content = Content(key, "2026-01-01T00:00:00Z", html_sha256=page.sha256, outlinks=[])
    return [FetchResult(key, "topic", 0, outcome="ok", content=content)], [page]


@pytest.fixture
def store(tmp_path):
    (tmp_path / "pages").mkdir()
    return FolderStore(tmp_path / "pages", gzipped=True)


def files(tmp_path):
    paths = [path for path in (tmp_path / "pages").rglob("*") if path.is_file()]
    return sorted(gzip.decompress(path.read_bytes()) for path in paths)


def test_a_crash_between_file_and_record_leaves_no_orphan(tmp_path, db, store, monkeypatch):
    dead, alive = (writer.CatalogWriter(db, store, name, 1) for name in ("dead", "alive"))
    alive.write(*fetched("a", b"in use"))
    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_results", lambda *_: 1 / 0)
        for html in (b"in use", b"orphan"):
            results, pages = fetched("b", html)
            with pytest.raises(ZeroDivisionError):
                dead.write(results, pages)
    (tmp_path / f"pages/.{pages[0].sha256}.00.part").write_bytes(gzip.compress(b"partial"))
    assert files(tmp_path) == [b"in use", b"orphan", b"partial"]
    alive.sweep("dead")
    assert files(tmp_path) == [b"in use"]


def test_a_replaced_page_goes_only_when_no_url_has_it(tmp_path, db, store):
    write = writer.CatalogWriter(db, store, "worker", 1).write
    write(*fetched("a", b"old"))
    write(*fetched("b", b"old"))
    write(*fetched("a", b"new"))
    assert files(tmp_path) == [b"new", b"old"]
    write(*fetched("b", b"new"))
    assert files(tmp_path) == [b"new"]
